package rank_test

import (
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/rank"
)

func TestTheRightTextComesFirst(t *testing.T) {
	t.Parallel()
	pairs := [][2]string{
		{"who parked", "Parking is free for visitors."},
		{"CAFE", "Le café ferme à midi."},
		{"strasse", "Die Straße ist gesperrt."},
		{"Schlüssel", "Der Fahrradschlüssel liegt hier."},
		{"библиотеке", "Библиотека открыта."},
		{"ΒΙΒΛΙΟΘΗΚΗΣ", "Η βιβλιοθήκη είναι ανοιχτή."},
		{"Boston", "Он живёт в Бостоне."},
		{"Απόλλων", "Apollo flew in 1968."},
		{"مكتبة", "ذهبنا بالمكتبة اليوم"},
		{"图书馆在哪里", "新的图书馆在东边。"},
		{"ﾌﾟｰﾙはどこ", "体育館の隣にプールがあります。"},
		{"수영장은 어디", "수영장이 체육관 옆에 있습니다."},
		{"ห้องสมุดอยู่ที่ไหน", "มหาวิทยาลัยมีห้องสมุดใหม่"},
		{"पुस्तकालय कहाँ", "यहाँ पुस्तकालय है"},
		{"fish-41234", "fish-41234 weighs 2 kg"},
		{"fish-4123", "fish-4123 weighs 3 kg"},
		{"get user by id", "func getUserById()"},
		{"deleteUser", "func delete_user()"},
	}
	for want, pair := range pairs {
		ranking := rank.Rank([]rank.Field{{Text: pair[0], Weight: 1}}, len(pairs), func(i int, fields []rank.Field) []rank.Field {
			return append(fields, rank.Field{Text: pairs[i][1], Weight: 1})
		})
		if best := ranking.Best(1); len(best) == 0 || best[0] != want {
			t.Errorf("%q found %v, want %d", pair[0], best, want)
		}
	}
}

func TestFramingWordsCoverNothing(t *testing.T) {
	t.Parallel()
	text := func(_ int, fields []rank.Field) []rank.Field {
		return append(fields, rank.Field{Text: "This is the summer document.", Weight: 1})
	}
	for query, want := range map[string]float64{"Please summarise this document": 0, "": 0, "summer": 1, "summer rain": 0.5} {
		if got := rank.Rank([]rank.Field{{Text: query, Weight: 1}}, 1, text).Coverage; got != want {
			t.Errorf("%q has coverage %v, want %v", query, got, want)
		}
	}
}
