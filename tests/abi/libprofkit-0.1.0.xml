<abi-corpus version='2.1' soname='libprofkit.so.0'>
  <elf-function-symbols>
    <elf-symbol name='pk_error_cause' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_error_free' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_error_message' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_error_remedy' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_merger_add_file' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_merger_add_memory' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_merger_free' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_merger_new' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_merger_run' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_profile_free' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_profile_function_count' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_profile_get_function' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_profile_kind_of' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_profile_open' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_profile_open_memory' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_profile_save' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_profile_save_memory' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pk_version' version='PROFKIT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='basics.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='type-id-1'/>
    <enum-decl name='pk_cause' id='type-id-2'>
      <underlying-type type-id='type-id-3'/>
      <enumerator name='PK_CAUSE_NO_MEMORY' value='1'/>
      <enumerator name='PK_CAUSE_SYSTEM' value='2'/>
      <enumerator name='PK_CAUSE_MALFORMED' value='3'/>
      <enumerator name='PK_CAUSE_UNSUPPORTED' value='4'/>
      <enumerator name='PK_CAUSE_INCOMPATIBLE' value='5'/>
      <enumerator name='PK_CAUSE_LIMIT' value='6'/>
      <enumerator name='PK_CAUSE_USAGE' value='7'/>
    </enum-decl>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='type-id-3'/>
    <qualified-type-def type-id='type-id-1' const='yes' id='type-id-4'/>
    <pointer-type-def type-id='type-id-4' size-in-bits='64' id='type-id-5'/>
    <qualified-type-def type-id='type-id-6' const='yes' id='type-id-7'/>
    <pointer-type-def type-id='type-id-7' size-in-bits='64' id='type-id-8'/>
    <function-decl name='pk_version' mangled-name='pk_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_version@@PROFKIT_0.1'>
      <return type-id='type-id-5'/>
    </function-decl>
    <function-decl name='pk_error_cause' mangled-name='pk_error_cause' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_error_cause@@PROFKIT_0.1'>
      <parameter type-id='type-id-8' name='error'/>
      <return type-id='type-id-2'/>
    </function-decl>
    <function-decl name='pk_error_message' mangled-name='pk_error_message' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_error_message@@PROFKIT_0.1'>
      <parameter type-id='type-id-8' name='error'/>
      <return type-id='type-id-5'/>
    </function-decl>
    <function-decl name='pk_error_remedy' mangled-name='pk_error_remedy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_error_remedy@@PROFKIT_0.1'>
      <parameter type-id='type-id-8' name='error'/>
      <return type-id='type-id-5'/>
    </function-decl>
    <class-decl name='pk_error' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-6'/>
  </abi-instr>
  <abi-instr address-size='64' path='functions.c' language='LANG_C11'>
    <enum-decl name='pk_profile_kind' id='type-id-9'>
      <underlying-type type-id='type-id-3'/>
      <enumerator name='PK_PROFILE_INSTRUMENTED' value='1'/>
      <enumerator name='PK_PROFILE_SAMPLE' value='2'/>
      <enumerator name='PK_PROFILE_BOLT' value='3'/>
    </enum-decl>
    <class-decl name='pk_profile_function' size-in-bits='448' is-struct='yes' visibility='default' id='type-id-10'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-11' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='type-id-5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='hash' type-id='type-id-12' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='total' type-id='type-id-12' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='entries' type-id='type-id-12' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='counters' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='counter_count' type-id='type-id-11' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint64_t' type-id='type-id-14' id='type-id-15'/>
    <typedef-decl name='size_t' type-id='type-id-14' id='type-id-11'/>
    <typedef-decl name='uint64_t' type-id='type-id-15' id='type-id-12'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='type-id-14'/>
    <qualified-type-def type-id='type-id-16' const='yes' id='type-id-17'/>
    <pointer-type-def type-id='type-id-17' size-in-bits='64' id='type-id-18'/>
    <qualified-type-def type-id='type-id-12' const='yes' id='type-id-19'/>
    <pointer-type-def type-id='type-id-19' size-in-bits='64' id='type-id-13'/>
    <pointer-type-def type-id='type-id-6' size-in-bits='64' id='type-id-20'/>
    <pointer-type-def type-id='type-id-10' size-in-bits='64' id='type-id-21'/>
    <function-decl name='pk_profile_kind_of' mangled-name='pk_profile_kind_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_profile_kind_of@@PROFKIT_0.1'>
      <parameter type-id='type-id-18' name='profile'/>
      <return type-id='type-id-9'/>
    </function-decl>
    <function-decl name='pk_profile_function_count' mangled-name='pk_profile_function_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_profile_function_count@@PROFKIT_0.1'>
      <parameter type-id='type-id-18' name='profile'/>
      <return type-id='type-id-11'/>
    </function-decl>
    <function-decl name='pk_profile_get_function' mangled-name='pk_profile_get_function' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_profile_get_function@@PROFKIT_0.1'>
      <parameter type-id='type-id-18' name='profile'/>
      <parameter type-id='type-id-11' name='number'/>
      <parameter type-id='type-id-21' name='function'/>
      <return type-id='type-id-20'/>
    </function-decl>
    <class-decl name='pk_profile' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-16'/>
  </abi-instr>
  <abi-instr address-size='64' path='open.c' language='LANG_C11'>
    <class-decl name='pk_open_options' size-in-bits='320' is-struct='yes' visibility='default' id='type-id-22'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-11' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='flags' type-id='type-id-23' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='threads' type-id='type-id-23' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='seed' type-id='type-id-12' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='warn' type-id='type-id-24' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='warn_context' type-id='type-id-25' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='type-id-26' id='type-id-27'/>
    <typedef-decl name='pk_warning_fn' type-id='type-id-28' id='type-id-29'/>
    <typedef-decl name='uint32_t' type-id='type-id-27' id='type-id-23'/>
    <type-decl name='unsigned int' size-in-bits='32' id='type-id-26'/>
    <qualified-type-def type-id='type-id-30' const='yes' id='type-id-31'/>
    <pointer-type-def type-id='type-id-31' size-in-bits='64' id='type-id-32'/>
    <qualified-type-def type-id='type-id-22' const='yes' id='type-id-33'/>
    <pointer-type-def type-id='type-id-33' size-in-bits='64' id='type-id-34'/>
    <pointer-type-def type-id='type-id-30' size-in-bits='64' id='type-id-35'/>
    <pointer-type-def type-id='type-id-35' size-in-bits='64' id='type-id-36'/>
    <pointer-type-def type-id='type-id-16' size-in-bits='64' id='type-id-37'/>
    <pointer-type-def type-id='type-id-37' size-in-bits='64' id='type-id-38'/>
    <pointer-type-def type-id='type-id-29' size-in-bits='64' id='type-id-24'/>
    <pointer-type-def type-id='type-id-39' size-in-bits='64' id='type-id-25'/>
    <type-decl name='void' id='type-id-39'/>
    <class-decl name='pk_merger' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-30'/>
    <function-decl name='pk_profile_open' mangled-name='pk_profile_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_profile_open@@PROFKIT_0.1'>
      <parameter type-id='type-id-5' name='path'/>
      <parameter type-id='type-id-34' name='options'/>
      <parameter type-id='type-id-38' name='profile'/>
      <return type-id='type-id-20'/>
    </function-decl>
    <function-decl name='pk_profile_open_memory' mangled-name='pk_profile_open_memory' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_profile_open_memory@@PROFKIT_0.1'>
      <parameter type-id='type-id-5' name='name'/>
      <parameter type-id='type-id-25' name='data'/>
      <parameter type-id='type-id-11' name='size'/>
      <parameter type-id='type-id-34' name='options'/>
      <parameter type-id='type-id-38' name='profile'/>
      <return type-id='type-id-20'/>
    </function-decl>
    <function-decl name='pk_profile_free' mangled-name='pk_profile_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_profile_free@@PROFKIT_0.1'>
      <parameter type-id='type-id-37' name='profile'/>
      <return type-id='type-id-39'/>
    </function-decl>
    <function-decl name='pk_merger_new' mangled-name='pk_merger_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_merger_new@@PROFKIT_0.1'>
      <parameter type-id='type-id-36' name='merger'/>
      <return type-id='type-id-20'/>
    </function-decl>
    <function-decl name='pk_merger_add_file' mangled-name='pk_merger_add_file' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_merger_add_file@@PROFKIT_0.1'>
      <parameter type-id='type-id-35' name='merger'/>
      <parameter type-id='type-id-5' name='path'/>
      <parameter type-id='type-id-12' name='weight'/>
      <return type-id='type-id-20'/>
    </function-decl>
    <function-decl name='pk_merger_add_memory' mangled-name='pk_merger_add_memory' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_merger_add_memory@@PROFKIT_0.1'>
      <parameter type-id='type-id-35' name='merger'/>
      <parameter type-id='type-id-5' name='name'/>
      <parameter type-id='type-id-25' name='data'/>
      <parameter type-id='type-id-11' name='size'/>
      <parameter type-id='type-id-12' name='weight'/>
      <return type-id='type-id-20'/>
    </function-decl>
    <function-decl name='pk_merger_run' mangled-name='pk_merger_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_merger_run@@PROFKIT_0.1'>
      <parameter type-id='type-id-32' name='merger'/>
      <parameter type-id='type-id-34' name='options'/>
      <parameter type-id='type-id-38' name='profile'/>
      <return type-id='type-id-20'/>
    </function-decl>
    <function-decl name='pk_merger_free' mangled-name='pk_merger_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_merger_free@@PROFKIT_0.1'>
      <parameter type-id='type-id-35' name='merger'/>
      <return type-id='type-id-39'/>
    </function-decl>
    <function-type size-in-bits='64' id='type-id-28'>
      <parameter type-id='type-id-25'/>
      <parameter type-id='type-id-8'/>
      <return type-id='type-id-39'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='save.c' language='LANG_C11'>
    <class-decl name='pk_save_options' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-40'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-11' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='flags' type-id='type-id-23' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='llvm' type-id='type-id-23' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='warn' type-id='type-id-24' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='warn_context' type-id='type-id-25' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='type-id-40' const='yes' id='type-id-41'/>
    <pointer-type-def type-id='type-id-41' size-in-bits='64' id='type-id-42'/>
    <pointer-type-def type-id='type-id-11' size-in-bits='64' id='type-id-43'/>
    <pointer-type-def type-id='type-id-25' size-in-bits='64' id='type-id-44'/>
    <function-decl name='pk_profile_save' mangled-name='pk_profile_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_profile_save@@PROFKIT_0.1'>
      <parameter type-id='type-id-18' name='profile'/>
      <parameter type-id='type-id-5' name='path'/>
      <parameter type-id='type-id-42' name='options'/>
      <return type-id='type-id-20'/>
    </function-decl>
    <function-decl name='pk_profile_save_memory' mangled-name='pk_profile_save_memory' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_profile_save_memory@@PROFKIT_0.1'>
      <parameter type-id='type-id-18' name='profile'/>
      <parameter type-id='type-id-42' name='options'/>
      <parameter type-id='type-id-44' name='data'/>
      <parameter type-id='type-id-43' name='size'/>
      <return type-id='type-id-20'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='error.c' language='LANG_C11'>
    <function-decl name='pk_error_free' mangled-name='pk_error_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pk_error_free@@PROFKIT_0.1'>
      <parameter type-id='type-id-20' name='error'/>
      <return type-id='type-id-39'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
