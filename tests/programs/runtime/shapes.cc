// Virtual calls, templates, an exception, and a destructor that runs after main().
static volatile int sink;

struct Shape {
    virtual int sides() const = 0;
};
template <int N> struct Polygon : Shape {
    int sides() const override { return N; }
};

struct Last {
    ~Last();
};
Last::~Last() { sink = 1; }

__attribute__((noinline)) int count_sides(const Shape &shape) {
    const int sides = shape.sides();
    if (sides == 4)
        throw sides;
    return sides;
}

int main(int argc, char **) {
    static Last last;
    const Polygon<3> triangle;
    const Polygon<4> square;
    const Shape *const shapes[] = {&triangle, &triangle, &square};
    for (int i = 0; i < 30 * argc; i++) {
        try {
            sink = count_sides(*shapes[i % 3]);
        } catch (int) {
            sink = 0;
        }
    }
}
