// Sums areas many times. One type takes most calls through the interface, and mix is too
// large to be inlined without a profile.
package main

type Shape interface{ Area(scale uint64) uint64 }

type Square struct{ side uint64 }
type Circle struct{ radius uint64 }

func (s *Square) Area(scale uint64) uint64 { return s.side * s.side * scale }
func (c *Circle) Area(scale uint64) uint64 { return c.radius * c.radius * scale * 355 / 113 }

func mix(x uint64) uint64 {
	for i := uint64(0); i < 2; i++ {
		x ^= x<<13 + i*3
		x ^= x>>7 + i*5
		x ^= x<<17 + i*7
		x += x>>3 ^ i*11
		x ^= x<<5 + i*13
		x += x>>11 ^ i*17
		x ^= x<<9 + i*19
		x += x>>19 ^ i*23
		x ^= x<<21 + i*29
	}
	return x
}

func area(shape Shape, scale uint64) uint64 {
	return shape.Area(scale)
}

//go:noinline
func total(shapes []Shape, rounds int) (sum uint64) {
	if rounds < 0 {
		return mix(1)
	}
	for round := 0; round < rounds; round++ {
		for _, shape := range shapes {
			sum += area(shape, sum)
			sum = mix(sum)
		}
	}
	return sum
}

func main() {
	shapes := []Shape{&Circle{2}}
	for side := uint64(1); side < 10; side++ {
		shapes = append(shapes, &Square{side})
	}
	println(total(shapes, 1500000))
}
