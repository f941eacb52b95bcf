package inspect

import (
	"slices"
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/toolbridge"
)

func TestLikenessLooksPastBoilerplate(t *testing.T) {
	t.Parallel()
	const boilerplate = ". Error responses: 400 bad request, 403 forbidden, 404 not found, 429 slow down."
	var functions []*toolbridge.Function
	for _, description := range []string{
		"Update a block", "Delete a block", "Read a page", "Reads a page", "List users", "Search", "查询城市的天气", "查询城市天气", "预订会议室",
	} {
		functions = append(functions, &toolbridge.Function{Own: servers.Tool{Name: description, Description: description + boilerplate}})
	}
	var got []string
	l := newLikeness(functions)
	for _, f := range functions {
		if twin := l.twinOf(f); twin != nil {
			got = append(got, twin.Own.Name)
		}
	}
	if want := []string{"Reads a page", "Read a page", "查询城市天气", "查询城市的天气"}; !slices.Equal(got, want) {
		t.Errorf("the twins are %q, want %q", got, want)
	}
}
