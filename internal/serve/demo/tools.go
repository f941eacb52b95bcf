package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/rank"
)

// addTool adds a tool whose result is JSON. The SDK validates its arguments and applies their defaults.
func addTool[In, Out any](server *mcp.Server, name, description, schema string, readOnly bool, run func(In) (Out, error)) {
	tool := &mcp.Tool{
		Name: name, Description: description, InputSchema: json.RawMessage(schema),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly, OpenWorldHint: new(false), DestructiveHint: new(false)},
	}
	mcp.AddTool(server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		out, err := run(in)
		if err != nil {
			return nil, nil, err
		}
		text, err := jsonx.Marshal(out)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}}, nil, err
	})
}

const buildingProperty = `"building":{"type":"string","description":"A building's name or id"}`

func addTools(server *mcp.Server) {
	addTool(server, "search-campus-buildings", "Find campus buildings by name or purpose. Gives each one's id, street and opening hours.",
		`{"type":"object","properties":{"query":{"type":"string","description":"Words to look for, such as library"}},"required":["query"]}`,
		true, searchBuildings)
	addTool(server, "list-rooms", "List the rooms in a building, with their seats.",
		`{"type":"object","properties":{`+buildingProperty+`,"kind":{"type":"string","enum":["any","study","meeting","lecture"],"default":"any"},`+
			`"step_free":{"type":"boolean","description":"Only rooms without stairs","default":false}},"required":["building"]}`,
		true, listRooms)
	addTool(server, "read-sensor", "Read a building's temperature, CO2 level or occupancy.",
		`{"type":"object","properties":{`+buildingProperty+`,"metric":{"type":"string","enum":["temperature","co2","occupancy"],"default":"temperature"}},"required":["building"]}`,
		true, readSensor)
	addTool(server, "book-room", "Book a room for one hour today.",
		`{"type":"object","properties":{"room":{"type":"string","description":"A room's id, such as B4-101"},`+
			`"hour":{"type":"integer","description":"The starting hour, on a 24-hour clock","minimum":8,"maximum":20}},"required":["room","hour"]}`,
		false, new(diary).book)
}

type searchInput struct {
	Query string `json:"query"`
}

func searchBuildings(in searchInput) ([]building, error) {
	all, found := buildings(), []building{}
	ranking := rank.Rank([]rank.Field{{Text: in.Query, Weight: 1}}, len(all), func(i int, fields []rank.Field) []rank.Field {
		return append(fields, rank.Field{Text: all[i].ID + " " + all[i].Name + " " + all[i].Purpose, Weight: 1})
	})
	best := ranking.Best(len(all))
	for _, i := range best {
		if ranking.Coverage > 0 && ranking.Scores[i] > ranking.Scores[best[0]]/2 {
			found = append(found, all[i])
		}
	}
	if query := strings.ToLower(strings.TrimSpace(in.Query)); len(found) == 0 && slices.Contains([]string{"", "*", "all", "buildings"}, query) {
		return all, nil
	}
	return found, nil
}

type roomsInput struct {
	Building string `json:"building"`
	Kind     string `json:"kind"`
	StepFree bool   `json:"step_free"`
}

func listRooms(in roomsInput) ([]room, error) {
	b, err := findBuilding(in.Building)
	return slices.DeleteFunc(b.rooms(), func(r room) bool { return (in.Kind != "any" && r.Kind != in.Kind) || (in.StepFree && !r.StepFree) }), err
}

type sensorInput struct {
	Building string `json:"building"`
	Metric   string `json:"metric"`
}

type measurement struct {
	Building string  `json:"building"`
	Metric   string  `json:"metric"`
	Value    float64 `json:"value"`
	Unit     string  `json:"unit"`
}

func readSensor(in sensorInput) (measurement, error) {
	b, err := findBuilding(in.Building)
	if err != nil {
		return measurement{}, err
	}
	switch now := b.reading(); in.Metric {
	case "co2":
		return measurement{b.Name, in.Metric, float64(now.CO2), "ppm"}, nil
	case "occupancy":
		return measurement{b.Name, in.Metric, float64(now.Occupancy), "people"}, nil
	default:
		return measurement{b.Name, in.Metric, now.Temperature, "°C"}, nil
	}
}

type slot struct {
	Room string `json:"room"`
	Hour int    `json:"hour"`
}

type booking struct {
	slot
	Status string `json:"status"`
}

// A diary holds bookings for as long as the server runs.
type diary struct{ taken sync.Map }

func (d *diary) book(in slot) (booking, error) {
	if in.Room = strings.ToUpper(strings.TrimSpace(in.Room)); !roomExists(in.Room) {
		return booking{}, fmt.Errorf("there is no room %q; list-rooms gives the ids", in.Room)
	}
	if _, taken := d.taken.LoadOrStore(in, true); taken {
		return booking{}, fmt.Errorf("%s is already booked at %d:00; try another hour", in.Room, in.Hour)
	}
	return booking{in, "booked"}, nil
}
