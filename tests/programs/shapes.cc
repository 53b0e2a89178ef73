// Virtual calls, for vtable profiles: shapes [ROUNDS]
struct Shape {
    virtual int area() const = 0;
    virtual ~Shape() = default;
};

struct Square : Shape {
    int area() const override { return 4; }
};

struct Circle : Shape {
    int area() const override { return 3; }
};

__attribute__((noinline)) Shape *make_shape(int i) {
    if (i % 3)
        return new Square;
    return new Circle;
}

int main(int argc, char **) {
    int total = 0;
    for (int i = 0; i < 100 * argc; i++) {
        const Shape *const shape = make_shape(i);
        total += shape->area();
        delete shape;
    }
    return total == 0;
}
