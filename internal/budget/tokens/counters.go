package tokens

// Counters holds one counter for each encoding, so that a process loads each at most once.
type Counters struct{ o200k, cl100k *Counter }

// NewCounters returns counters that have loaded nothing yet.
func NewCounters() *Counters { return &Counters{New(O200K), New(CL100K)} }

// For returns the counter for CL100K or, given any other name, O200K.
func (c *Counters) For(encoding string) *Counter {
	if encoding == CL100K {
		return c.cl100k
	}
	return c.o200k
}
