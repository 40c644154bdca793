//go:build linux

package main

import (
	"bytes"
	"fmt"
	"log"
	"math"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func machine() string {
	model := "unknown processor"
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(must(os.ReadFile("/proc/cpuinfo"))); match != nil {
		model = string(match[1])
	}
	var host unix.Utsname
	check(unix.Uname(&host))
	release, _, _ := strings.Cut(unix.ByteSliceToString(host.Release[:]), "-")
	return fmt.Sprintf("%s, %d cores, Linux %s, %s; median of %d rounds.", model, runtime.NumCPU(), release, runtime.Version(), *rounds)
}

// figure rounds v to three significant digits.
func figure(v float64) string {
	return strconv.FormatFloat(must(strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)), 'f', -1, 64)
}

func duration(ns float64) string {
	for _, unit := range []string{"ns", "µs", "ms"} {
		if ns < 999.5 {
			return figure(ns) + " " + unit
		}
		ns /= 1000
	}
	return figure(ns) + " s"
}

func (r result) cost(side int) string {
	if r.unit == "" {
		return duration(r.medians[side].cost)
	}
	return figure(r.medians[side].cost) + " " + r.unit
}

func (r result) peerCosts() string {
	var costs []string
	for i, peer := range r.peers {
		costs = append(costs, peer.name+" "+r.cost(1+i))
	}
	return strings.Join(costs, ", ")
}

func (r result) floorCost() string {
	if r.floor.name == "" {
		return ""
	}
	return r.floor.name + " " + r.cost(1+len(r.peers))
}

func (r result) allocs() string {
	if math.IsNaN(r.medians[0].allocs) {
		return ""
	}
	return strconv.FormatFloat(math.Round(r.medians[0].allocs*10)/10, 'f', -1, 64)
}

func (r result) ratio() string {
	if len(r.ratios) == 0 {
		return ""
	}
	return fmt.Sprintf("%sx (%s to %s)", figure(median(r.ratios)), figure(r.ratios[0]), figure(r.ratios[len(r.ratios)-1]))
}

func (r result) missed() bool { return r.target > 0 && median(r.ratios) < r.target }

func (r result) verdict() string {
	switch {
	case r.target == 0:
		return ""
	case r.missed():
		return figure(r.target) + "x, **missed**"
	default:
		return figure(r.target) + "x"
	}
}

func (r result) String() string {
	return fmt.Sprintf("%-62s %9s %-9s %-24s target %-17s %s; %s", r.name, r.cost(0), r.allocs()+" allocs", r.ratio(), r.verdict(), r.peerCosts(), r.floorCost())
}

// A table is Markdown.
type table struct{ strings.Builder }

func newTable(headings ...string) *table {
	t := new(table)
	t.add(headings...)
	t.WriteString("|" + strings.Repeat("---|", len(headings)) + "\n")
	return t
}

func (t *table) add(cells ...string) { t.WriteString("| " + strings.Join(cells, " | ") + " |\n") }

// show adds a row and prints it, since a whole table takes minutes.
func (t *table) show(cells ...string) {
	t.add(cells...)
	fmt.Println(strings.Join(cells, "\t"))
}

func targetTable(results []result) *table {
	t := newTable("Work", "Ours", "Allocations", "Peers", "Ratio (range)", "Target", "Floor")
	for _, r := range results {
		t.add(r.name, r.cost(0), r.allocs(), r.peerCosts(), r.ratio(), r.verdict(), r.floorCost())
	}
	return t
}

// programTable is targetTable for users, who have no use for targets.
func programTable(results []result) *table {
	t := newTable("Work", "Ours", "Plain Go", "Ratio (range)")
	for _, r := range results {
		t.add(r.name, r.cost(0), r.peerCosts(), r.ratio())
	}
	return t
}

// The pages that have figures.
const (
	manualPage = "../docs/performance.md"
	rawPage    = "README.md"
)

// publish puts t between the comments that mark its place in a page.
func publish(path, name string, t *table) {
	if !*record {
		return
	}
	begin, end := "<!-- "+name+" -->\n", "<!-- end of "+name+" -->"
	before, rest, hasBegin := bytes.Cut(must(os.ReadFile(path)), []byte(begin))
	_, after, hasEnd := bytes.Cut(rest, []byte(end))
	if !hasBegin || !hasEnd {
		log.Panicf("%s has no place marked for the table %q", path, name)
	}
	check(os.WriteFile(path, fmt.Appendf(nil, "%s%s%s\n\n%s%s%s", before, begin, machine(), t, end, after), 0o644))
}
