package trace

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	gzipMagic  = "\x1f\x8b"
	zipMagic   = "PK\x03\x04"
	bufferSize = 1 << 16
)

// decode gives UTF-8 with \n for line ends. It goes by content rather than by name.
func decode(r io.Reader) (*bufio.Reader, error) {
	raw := bufio.NewReaderSize(r, bufferSize)
	starts := func(prefix string) bool {
		start, _ := raw.Peek(len(prefix))
		return string(start) == prefix
	}
	// Peek reports a failure only once, so the first one is checked.
	if _, err := raw.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if starts(gzipMagic) {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return nil, fmt.Errorf("gzip: %w", err)
		}
		raw = bufio.NewReaderSize(unzipped, bufferSize)
	}
	if starts(zipMagic) {
		return nil, errors.New("it is a workbook or a zip archive: save it as CSV, plain or gzip")
	}
	text := transform.NewReader(raw, unicode.BOMOverride(transform.Nop))
	// The size of this buffer bounds the lines above the header, and the header itself.
	return bufio.NewReaderSize(&lineEnds{from: text}, mostRowBytes), nil
}

// lineEnds turns \r\n and a lone \r into \n.
type lineEnds struct {
	from        io.Reader
	afterReturn bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.from.Read(p)
	if !l.afterReturn && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, b := range p[:n] {
		switch {
		case b == '\r':
			kept = append(kept, '\n')
		case b != '\n' || !l.afterReturn:
			kept = append(kept, b)
		}
		l.afterReturn = b == '\r'
	}
	return len(kept), err
}
