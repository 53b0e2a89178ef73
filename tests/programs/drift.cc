// Templates, virtual calls and exceptions, to be built with more inlining and with less.
#include <algorithm>
#include <cstdio>
#include <map>
#include <vector>

namespace {

volatile unsigned sink;

struct Shape {
    virtual ~Shape() = default;
    virtual unsigned area(unsigned scale) const = 0;
};

struct Square : Shape {
    unsigned area(unsigned scale) const override { return scale * scale; }
};

struct Fragile : Shape {
    unsigned area(unsigned scale) const override {
        if (scale % 16 == 0)
            throw scale;
        return scale;
    }
};

} // namespace

int main() {
    const Square square;
    const Fragile fragile;
    const Shape *volatile shapes[] = {&square, &square, &square, &fragile};
    std::vector<unsigned> areas;
    std::map<unsigned, unsigned> counts;
    for (unsigned i = 0, seed = 1; i < 5000; i++) {
        seed = seed * 1664525 + 1013904223;
        try {
            areas.push_back(shapes[seed >> 30]->area(seed >> 16));
        } catch (unsigned scale) {
            sink = scale;
        }
        counts[seed >> 24]++;
    }
    std::sort(areas.begin(), areas.end());
    std::printf("%u %zu\n", areas[areas.size() / 2], counts.size());
}
