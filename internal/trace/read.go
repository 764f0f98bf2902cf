package trace

import (
	"bufio"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

type column int

const (
	timestamp column = iota
	workload
	cpuCores
	memoryBytes
	cpuRequest
	memoryRequest
	columnCount

	firstOptional = cpuRequest
)

var columnNames = [columnCount]string{
	"timestamp", "workload", "cpu_cores", "memory_bytes", "cpu_request_cores", "memory_request_bytes",
}

const (
	gzipMagic     = "\x1f\x8b"
	byteOrderMark = "\ufeff"
	// latestUnix is in the year 2200. Anything beyond is in a finer unit than seconds.
	latestUnix = 7_258_118_400
)

// ReadFile reads the trace in a file.
func ReadFile(path string) (*Trace, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the trace: %w", err)
	}
	defer f.Close()
	t, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("read the trace %s: %w", path, err)
	}
	return t, nil
}

// Read reads a trace. Columns are found by name, and rows may come in any order.
// A timestamp is Unix seconds or RFC 3339.
func Read(r io.Reader) (*Trace, error) {
	text, err := decode(r)
	if err != nil {
		return nil, err
	}
	rows := csv.NewReader(text)
	rows.ReuseRecord = true
	header, err := rows.Read()
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	}
	if err != nil {
		return nil, err
	}
	p, err := newParser(header)
	if err != nil {
		return nil, err
	}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if err := p.add(row); err != nil {
			line, _ := rows.FieldPos(0)
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
	if len(p.histories) == 0 {
		return nil, errors.New("it has a header but no rows")
	}
	return layOut(p.histories)
}

// decode strips gzip, going by content rather than by name, and the mark that spreadsheets put first.
func decode(r io.Reader) (*bufio.Reader, error) {
	const bufferSize = 1 << 16
	text := bufio.NewReaderSize(r, bufferSize)
	// A failed Peek fails again on the next read, which reports it.
	if start, _ := text.Peek(len(gzipMagic)); string(start) == gzipMagic {
		unzipped, err := gzip.NewReader(text)
		if err != nil {
			return nil, fmt.Errorf("gzip: %w", err)
		}
		text = bufio.NewReaderSize(unzipped, bufferSize)
	}
	if start, _ := text.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		_, _ = text.Discard(len(start))
	}
	return text, nil
}

type parser struct {
	// index is each column's place in a row, or -1.
	index     [columnCount]int
	histories map[string]*history
}

func newParser(header []string) (*parser, error) {
	for i, name := range header {
		header[i] = strings.ToLower(strings.TrimSpace(name))
	}
	p := &parser{histories: map[string]*history{}}
	for c := range columnCount {
		name := columnNames[c]
		i := slices.Index(header, name)
		if i < 0 && c < firstOptional {
			return nil, fmt.Errorf("line 1: no %s column: the header needs %s", name, strings.Join(columnNames[:firstOptional], ","))
		}
		if slices.Contains(header[i+1:], name) {
			return nil, fmt.Errorf("line 1: two columns are named %s", name)
		}
		p.index[c] = i
	}
	return p, nil
}

func (p *parser) field(row []string, c column) string {
	if p.index[c] < 0 {
		return ""
	}
	return strings.TrimSpace(row[p.index[c]])
}

func (p *parser) add(row []string) error {
	unix, err := parseTimestamp(p.field(row, timestamp))
	if err != nil {
		return err
	}
	name := p.field(row, workload)
	if name == "" {
		return errors.New("workload is empty")
	}
	var amounts [columnCount]float64
	for c := cpuCores; c < columnCount; c++ {
		text := p.field(row, c)
		if text == "" && c >= firstOptional {
			continue
		}
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
			return fmt.Errorf("%s is %q: want a finite number, 0 or more", columnNames[c], text)
		}
		amounts[c] = value
	}

	h := p.histories[name]
	if h == nil {
		h = &history{}
		p.histories[name] = h
	}
	h.samples = append(h.samples, sample{unix: unix, cores: amounts[cpuCores], bytes: amounts[memoryBytes]})
	h.requestCores.observe(unix, amounts[cpuRequest])
	h.requestBytes.observe(unix, amounts[memoryRequest])
	return nil
}

func parseTimestamp(text string) (int64, error) {
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t, err := time.Parse(time.RFC3339, text)
		if err != nil {
			return 0, fmt.Errorf("timestamp is %q: want Unix seconds or RFC 3339", text)
		}
		seconds = float64(t.Unix())
	}
	if seconds >= 0 && seconds <= latestUnix {
		return int64(seconds), nil
	}
	return 0, fmt.Errorf("timestamp %s is not between 1970 and 2200: want Unix seconds, not milliseconds", text)
}
