package httptool

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/textproto"
	"net/url"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
)

// encode writes a request's body.
func (e Endpoint) encode(value json.RawMessage) (body []byte, contentType string, err error) {
	switch e.Encoding {
	case JSON, "":
		return value, "application/json", nil
	case Text:
		text, ok := scalar(value)
		if !ok {
			return nil, "", errors.New("the body must be a string")
		}
		return []byte(text), "text/plain; charset=utf-8", nil
	}
	form, err := e.form(value)
	if err != nil {
		return nil, "", err
	}
	if e.Encoding == Form {
		return []byte(joinPairs(form, "&", url.QueryEscape)), "application/x-www-form-urlencoded", nil
	}
	return writeMultipart(form)
}

func (e Endpoint) form(value json.RawMessage) (form []pair, err error) {
	if value[0] != '{' {
		return brackets("body", value, false), nil
	}
	for _, member := range rawjson.Members(value) {
		style := e.Fields[member.Key]
		pairs, err := style.pairs(member.Key, member.Value)
		if err != nil {
			return nil, err
		}
		// Brackets cannot write an empty list, and the services that read them take name= for one.
		if len(pairs) == 0 && style.Name == "deepObject" && member.Value[0] == '[' {
			pairs = []pair{{name: member.Key}}
		}
		form = append(form, pairs...)
	}
	return form, nil
}

var quoteName = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", "%0D", "\n", "%0A")

func writeMultipart(form []pair) (body []byte, contentType string, err error) {
	var out bytes.Buffer
	writer := multipart.NewWriter(&out)
	for _, field := range form {
		header := textproto.MIMEHeader{"Content-Disposition": {`form-data; name="` + quoteName.Replace(field.name) + `"`}}
		if field.contentType != "" {
			header.Set("Content-Type", field.contentType)
		}
		part, err := writer.CreatePart(header)
		if err == nil {
			_, err = io.WriteString(part, strings.Join(field.parts, ","))
		}
		if err != nil {
			return nil, "", err
		}
	}
	err = writer.Close()
	return out.Bytes(), writer.FormDataContentType(), err
}
