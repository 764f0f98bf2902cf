package powersim

// point is one measurement.
type point struct{ x, y float64 }

// curve joins points, which rise in x, by straight lines. It is flat beyond its ends.
type curve []point

func (c curve) at(x float64) float64 {
	if x <= c[0].x {
		return c[0].y
	}
	for i := 1; i < len(c); i++ {
		if a, b := c[i-1], c[i]; x < b.x {
			return a.y + (b.y-a.y)*(x-a.x)/(b.x-a.x)
		}
	}
	return c.last().y
}

// reach returns how far x can rise before y exceeds a limit.
func (c curve) reach(limit float64) float64 {
	if limit < c[0].y {
		return c[0].x
	}
	for i := 1; i < len(c); i++ {
		if a, b := c[i-1], c[i]; limit < b.y {
			return a.x + (b.x-a.x)*(limit-a.y)/(b.y-a.y)
		}
	}
	return c.last().x
}

func (c curve) last() point { return c[len(c)-1] }
