// Package packed encodes a pane's input and frames more cheaply than encoding/json, which
// takes a fifth of the time from a key to its echo.
//
// A value is its fields in order, with no names. Both ends must therefore have the same types, which
// they check by [Protocol]. Ends that differ, as during an upgrade, speak JSON.
package packed

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"reflect"
	"strconv"
	"strings"
)

// Header has each end's [Protocol], in the request and in its answer.
const Header = "Baton-Packed"

// Protocol names the layout of these types.
func Protocol(values ...any) string {
	var layout []byte
	for _, value := range values {
		layout = describe(layout, reflect.TypeOf(value))
	}
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE(layout)), 16)
}

func describe(out []byte, t reflect.Type) []byte {
	out = append(out, t.Kind().String()...)
	switch t.Kind() {
	case reflect.Struct:
		for i := range t.NumField() {
			out = describe(append(out, t.Field(i).Name...), t.Field(i).Type)
		}
	case reflect.Map:
		out = describe(describe(out, t.Key()), t.Elem())
	case reflect.Pointer:
		out = describe(out, t.Elem())
	}
	return append(out, ';')
}

// A Stream carries values each way. One goroutine may call Encode while another calls Decode.
type Stream struct{ Encode, Decode func(pointer any) error }

// NewStream speaks JSON unless both ends have agreed on a protocol.
func NewStream(from io.Reader, to io.Writer, agreed bool) *Stream {
	if !agreed {
		return &Stream{json.NewEncoder(to).Encode, json.NewDecoder(from).Decode}
	}
	var out []byte
	in := &decoder{from: bufio.NewReader(from)}
	return &Stream{
		Encode: func(pointer any) error {
			out = appendValue(out[:0], reflect.ValueOf(pointer).Elem())
			_, err := to.Write(out)
			return err
		},
		Decode: func(pointer any) error {
			in.value(reflect.ValueOf(pointer).Elem())
			return in.err
		},
	}
}

func appendValue(out []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Bool:
		return appendBool(out, v.Bool())
	case reflect.Int, reflect.Int32:
		return binary.AppendVarint(out, v.Int())
	case reflect.String:
		return append(binary.AppendVarint(out, int64(v.Len())), v.String()...)
	case reflect.Pointer:
		out = appendBool(out, !v.IsNil())
		if !v.IsNil() {
			out = appendValue(out, v.Elem())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			out = appendValue(out, v.Field(i))
		}
	case reflect.Map:
		out = binary.AppendVarint(out, int64(v.Len()))
		for entries := v.MapRange(); entries.Next(); {
			out = appendValue(appendValue(out, entries.Key()), entries.Value())
		}
	default:
		panic(fmt.Sprintf("a %v cannot be packed", v.Type()))
	}
	return out
}

func appendBool(out []byte, set bool) []byte {
	if set {
		return binary.AppendVarint(out, 1)
	}
	return binary.AppendVarint(out, 0)
}

// A decoder reads only zeros after its first error.
type decoder struct {
	from *bufio.Reader
	err  error
}

func (d *decoder) number() (n int64) {
	if d.err == nil {
		n, d.err = binary.ReadVarint(d.from)
	}
	return n
}

// value fills in v, which is zero.
func (d *decoder) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(d.number() != 0)
	case reflect.Int, reflect.Int32:
		v.SetInt(d.number())
	case reflect.String:
		v.SetString(d.text(d.number()))
	case reflect.Pointer:
		if d.number() != 0 {
			v.Set(reflect.New(v.Type().Elem()))
			d.value(v.Elem())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			d.value(v.Field(i))
		}
	case reflect.Map:
		for left := d.number(); left > 0 && d.err == nil; left-- {
			if v.IsNil() {
				v.Set(reflect.MakeMap(v.Type()))
			}
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			d.value(key)
			d.value(value)
			v.SetMapIndex(key, value)
		}
	}
}

// text takes memory only for what has come, whatever length was announced. Like JSON, it gives only valid UTF-8.
func (d *decoder) text(length int64) string {
	if length < 0 {
		d.err = errors.New("a packed text has a negative length")
	}
	var text strings.Builder
	for length > 0 && d.err == nil {
		var piece []byte
		piece, d.err = d.from.Peek(int(min(length, int64(d.from.Size()))))
		text.Write(piece)
		_, _ = d.from.Discard(len(piece))
		length -= int64(len(piece))
	}
	return strings.ToValidUTF8(text.String(), "\ufffd")
}
