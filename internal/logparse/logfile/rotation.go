package logfile

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A rotation is the sort key of a file among the rotated files of one log.
type rotation struct {
	log  string
	age  int    // app.log.2 is older than app.log.1
	date string // app-2026-01-02.log is older than app-2026-01-03.log
	file *File
}

func sortByRotation(files []*File) {
	rotations := make([]rotation, len(files))
	for i, f := range files {
		rotations[i] = parseRotation(f)
	}
	slices.SortFunc(rotations, func(a, b rotation) int {
		return cmp.Or(strings.Compare(a.log, b.log), cmp.Compare(b.age, a.age), strings.Compare(a.date, b.date),
			strings.Compare(a.file.Name, b.file.Name))
	})
	for i, r := range rotations {
		files[i] = r.file
	}
}

func parseRotation(f *File) rotation {
	name := strings.TrimSuffix(strings.TrimSuffix(f.Name, ".gz"), ".zst")
	name = strings.TrimSuffix(name, ".log")
	r := rotation{log: name, file: f}
	stem := strings.TrimRight(name, "0123456789-_.T")
	if suffix := strings.TrimLeft(name[len(stem):], "-_."); len(suffix) >= 8 {
		r.log, r.date, r.age = stem, suffix, math.MaxInt
	} else if n, err := strconv.Atoi(strings.TrimPrefix(path.Ext(name), ".")); err == nil {
		r.log, r.age = strings.TrimSuffix(name, path.Ext(name)), n+1
	}
	r.log = strings.TrimSuffix(r.log, ".log")
	return r
}
