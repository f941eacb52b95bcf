package demo

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
)

type building struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Purpose string `json:"purpose"`
	Street  string `json:"street"`
	Hours   string `json:"hours"`
	Floors  int    `json:"floors"`
}

func buildings() []building {
	return []building{
		{"B1", "Alder Hall", "admissions, fees and student records", "1 Gate Road", "08:30-17:00", 3},
		{"B2", "Birch Laboratories", "chemistry and biology labs", "6 Mill Walk", "07:30-20:00", 4},
		{"B3", "Cedar Workshops", "engineering, 3D printing and the robotics lab", "9 Mill Walk", "08:00-19:00", 2},
		{"B4", "Linden Library", "books, archives and quiet study", "2 Quad Lane", "08:00-23:00", 4},
		{"B5", "Maple Commons", "dining hall, cafe and shop", "4 Quad Lane", "07:00-21:00", 2},
		{"B6", "Rowan Sports Centre", "gym, swimming pool and courts", "12 Field Way", "06:30-22:00", 2},
		{"B7", "Willow Arts House", "theatre, music rooms and gallery", "3 River Path", "09:00-22:30", 3},
		{"B8", "Hazel Health Centre", "clinic, pharmacy and counselling", "5 Gate Road", "08:00-18:00", 1},
	}
}

// findBuilding takes an id, or any part of a name.
func findBuilding(text string) (building, error) {
	var known []string
	wanted := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "the ")
	for _, b := range buildings() {
		if name := strings.ToLower(b.Name); strings.EqualFold(b.ID, wanted) || (wanted != "" && strings.Contains(name, wanted)) || strings.Contains(wanted, name) {
			return b, nil
		}
		known = append(known, b.ID+" "+b.Name)
	}
	return building{}, fmt.Errorf("there is no building %q; the buildings are %s", text, strings.Join(known, ", "))
}

type room struct {
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Seats    int    `json:"seats"`
	StepFree bool   `json:"step_free"`
}

// vary gives a number below limit that is always the same for a key.
func vary(key string, limit int) int {
	hash := fnv.New32a()
	hash.Write([]byte(key))
	return int(hash.Sum32()>>8) % limit
}

func (b building) rooms() []room {
	var rooms []room
	for floor := 1; floor <= b.Floors; floor++ {
		for number := 1; number <= 2; number++ {
			id := fmt.Sprintf("%s-%d%02d", b.ID, floor, number)
			kind := vary(id, 3)
			seats := []int{4, 10, 60}[kind] * (1 + vary(id+"seats", 3))
			rooms = append(rooms, room{id, []string{"study", "meeting", "lecture"}[kind], seats, floor == 1 || b.Floors > 2})
		}
	}
	return rooms
}

func roomExists(id string) bool {
	return slices.ContainsFunc(buildings(), func(b building) bool {
		return slices.ContainsFunc(b.rooms(), func(r room) bool { return r.ID == id })
	})
}

type reading struct {
	Building    string  `json:"building"`
	Name        string  `json:"name"`
	Temperature float64 `json:"temperature_c"`
	CO2         int     `json:"co2_ppm"`
	Occupancy   int     `json:"occupancy"`
}

// reading is a fixed snapshot, so that recordings of the demo replay.
func (b building) reading() reading {
	return reading{b.ID, b.Name, float64(185+vary(b.Name+"heat", 55)) / 10, 430 + vary(b.Name+"air", 700), 5 + vary(b.Name+"people", 60*b.Floors)}
}
