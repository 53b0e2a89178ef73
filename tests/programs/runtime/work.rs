#[no_mangle]
pub extern "C" fn work(then: extern "C" fn()) {
    then()
}
