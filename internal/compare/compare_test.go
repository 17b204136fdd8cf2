package compare

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestPValueIsTheTwoSidedBinomialTail(t *testing.T) {
	for _, c := range []struct {
		wins, losses int
		want         float64
	}{{0, 0, 1}, {3, 3, 1}, {5, 0, 2.0 / 32}, {0, 6, 2.0 / 64}, {8, 1, 20.0 / 512}, {10, 2, 158.0 / 4096}} {
		if got := PValue(c.wins, c.losses); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%d to %d: %v, want %v", c.wins, c.losses, got, c.want)
		}
	}
}

func TestWinner(t *testing.T) {
	for rows, want := range map[string]int{
		"1111111110 1111111000":       -1,
		"11111 00000":                 -1,
		"000000 111111":               1,
		"1111110 0000001":             -1,
		"111111 111111 000000":        -1,
		"00000000 11111111 00000001":  1,
		"111111111 111111110 0000000": -1,
	} {
		var passed [][]bool
		for row := range strings.FieldsSeq(rows) {
			passed = append(passed, make([]bool, len(strings.Fields(rows)[0])))
			for i, digit := range row {
				passed[len(passed)-1][i] = digit == '1'
			}
		}
		if got := Winner(passed); got != want {
			t.Errorf("%s: %d, want %d", rows, got, want)
		}
	}
}

func TestEqualVariantsSeldomHaveAWinner(t *testing.T) {
	const trials, contexts = 2000, 60
	random := rand.New(rand.NewPCG(1, 2))
	for variants := 2; variants <= 4; variants++ {
		winners := 0
		for range trials {
			passed := make([][]bool, variants)
			for i := range variants * contexts {
				passed[i%variants] = append(passed[i%variants], random.Float64() < 0.7)
			}
			if Winner(passed) >= 0 {
				winners++
			}
		}
		if winners > trials*chance {
			t.Errorf("%d equal variants had a winner in %d of %d trials", variants, winners, trials)
		}
	}
}
