package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// maxQuote keeps a proxy's whole error page out of a message.
const maxQuote = 400

// The errors here wrap nothing, since an endpoint may echo the key.

func (m *Model) unreachable(err error) error {
	return fmt.Errorf("the connection failed (%s): check BaseURL, and that the server is running", m.quote(err.Error()))
}

// reasonIn returns the message of an error in the API's form, and otherwise the whole body.
func reasonIn(body io.Reader) string {
	text, _ := io.ReadAll(body)
	var refused struct{ Error struct{ Message string } }
	_ = json.Unmarshal(text, &refused)
	return cmp.Or(refused.Error.Message, string(text))
}

func (m *Model) refusal(status int, said string) error {
	fix := "check that the model supports tools, and that the conversation fits its context"
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		fix = "check APIKey, and that it may use this model"
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		fix = "check that the endpoint serves this Model, and BaseURL, which usually ends in /v1"
	case status == http.StatusTooManyRequests || status == http.StatusPaymentRequired:
		fix = "check the account's quota, or raise MaxAttempts and Timeout"
	case status >= http.StatusInternalServerError:
		fix = "see the server's log, or try again later"
	}
	said = m.quote(said)
	if said != "" {
		said = " (" + said + ")"
	}
	return fmt.Errorf("the endpoint answered %d %s%s: %s", status, http.StatusText(status), said, fix)
}

// quote makes an endpoint's text fit for an error message. It removes the key before it shortens, so that no part of that remains.
func (m *Model) quote(text string) string {
	if key := strings.TrimSpace(m.opts.APIKey); key != "" {
		text = strings.NewReplacer(key, "[key]", strings.ReplaceAll(key, "/", `\/`), "[key]").Replace(text)
	}
	if len(text) > maxQuote {
		text = text[:maxQuote] + "…"
	}
	return strings.ToValidUTF8(strings.Join(strings.Fields(text), " "), "")
}

// unfinished reports a response that parsed, but holds no whole answer.
func unfinished(response chatResponse) error {
	if len(response.Choices) == 0 {
		return errors.New("the answer has no choices: check that BaseURL is a chat endpoint")
	}
	switch choice := response.Choices[0]; choice.FinishReason {
	case "length":
		return errors.New("the answer was cut at the token limit: give the model a larger context, or offload large results")
	case "content_filter":
		return errors.New("the answer was cut by the endpoint's content filter: reword the task")
	case "error":
		return errors.New("the endpoint failed in the middle of the answer: try again")
	default:
		if len(choice.Message.fields) == 0 {
			return errors.New("the answer has no message: check that BaseURL is a chat endpoint")
		}
		return nil
	}
}
