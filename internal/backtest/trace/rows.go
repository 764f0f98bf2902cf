package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
)

// mostRowBytes bounds a line, and a row that quotes spread over several.
const mostRowBytes = 64 << 10

var errLongRow = fmt.Errorf("it is over the limit of %d KiB for a row", mostRowBytes>>10)

// rowReader reads the rows below a header. A csv.Reader alone would gather a row of any length.
type rowReader struct {
	csv  *csv.Reader
	text *fenced
	// header and last are the lines of the header and of the latest row.
	header, last int
}

func newRowReader(text io.Reader, l *layout) *rowReader {
	f := &fenced{from: text}
	return &rowReader{csv: l.rows(f), text: f, header: l.line, last: l.line}
}

// next returns a row, which holds until the next call, and its line. The error after the last row is io.EOF.
func (r *rowReader) next() (fields []string, line int, err error) {
	r.text.fence = r.csv.InputOffset() + mostRowBytes
	fields, err = r.csv.Read()
	if bad, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, 0, fmt.Errorf("line %d: %w", r.header+bad.StartLine, bad.Err)
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil, 0, io.EOF
	case errors.Is(err, errLongRow):
		return nil, 0, fmt.Errorf("the row after line %d: %w: is a quote not closed?", r.last, err)
	case err != nil:
		return nil, 0, fmt.Errorf("it is cut short or damaged: %w", err)
	}
	line, _ = r.csv.FieldPos(0)
	r.last = r.header + line
	return fields, r.last, nil
}

// fenced fails instead of reading beyond an offset.
type fenced struct {
	from          io.Reader
	offset, fence int64
}

func (f *fenced) Read(p []byte) (int, error) {
	if f.offset >= f.fence {
		return 0, errLongRow
	}
	n, err := f.from.Read(p[:min(int64(len(p)), f.fence-f.offset)])
	f.offset += int64(n)
	return n, err
}
