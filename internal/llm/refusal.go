package llm

// A Cause is a reason for refusal that a changed request can avoid.
type Cause int

// The causes.
const (
	// Overflow: the request is larger than the window.
	Overflow Cause = iota + 1
	// BadTool: one tool's definition was rejected.
	BadTool
	// NoTools: the model takes no tools at all.
	NoTools
	// NoImages: the model takes no images.
	NoImages
)

// A RefusalError is an endpoint's rejection of a request for a known cause.
type RefusalError struct {
	Cause   Cause
	Message string
	// Window and Counted are the limit and the request's size, where an overflow gives them.
	Window, Counted int
	// Tool names the rejected tool.
	Tool string
}

func (e *RefusalError) Error() string { return e.Message }
