package report

import (
	"encoding/json"
	"time"

	"github.com/rollwatch/rollwatch/pkg/manifest"
)

// jsonHeader starts every line of -o jsonl.
type jsonHeader struct {
	SchemaVersion int       `json:"schemaVersion"`
	Type          string    `json:"type"`
	Time          time.Time `json:"time"`
}

func header(eventType string) jsonHeader {
	return jsonHeader{SchemaVersion: schemaVersion, Type: eventType, Time: timestamp(time.Now())}
}

type (
	startedLine struct {
		jsonHeader
		jsonRun
	}
	stageLine struct {
		jsonHeader
		Stage string `json:"stage"`
		Count int    `json:"count"`
	}
	phaseLine struct {
		jsonHeader
		Phase   Phase   `json:"phase"`
		Count   int     `json:"count"`
		Seconds float64 `json:"durationSeconds"`
		Failed  bool    `json:"failed"`
	}
	actionLine struct {
		jsonHeader
		jsonPlace
		Action Action `json:"action"`
		Reason string `json:"reason,omitempty"`
	}
	progressLine struct {
		jsonHeader
		manifest.ID
		Waiting string `json:"waiting"`
		Ready   int    `json:"ready"`
		Total   int    `json:"total"`
	}
	noticeLine struct {
		jsonHeader
		Level Level `json:"level"`
		jsonMessage
	}
	retryLine struct {
		jsonHeader
		Request string `json:"request"`
		Message string `json:"message"`
	}
	logLine struct {
		jsonHeader
		manifest.ID
		Log
	}
	verdictLine struct {
		jsonHeader
		jsonPlace
		*jsonVerdict
		Rollback bool `json:"rollback,omitempty"`
	}
	resultLine struct {
		jsonHeader
		jsonResult
	}
)

// writeJSONLine leaves out the plan and the end of a rollback, which the result
// carries, and events that are only for other readers.
func writeJSONLine(to *stream, run *record, event Event) {
	var line any
	switch e := event.(type) {
	case Started:
		line = startedLine{header("started"), runOf(run)}
	case StageStarted:
		line = stageLine{header("stage"), e.Name, e.Count}
	case PhaseEnded:
		line = phaseLine{header("phase"), e.Phase, e.Count, seconds(e.Duration), e.Failed}
	case Acted:
		line = actionLine{header("action"), placeOf(e.ID, e.Source), e.Action, e.Reason}
	case Progress:
		line = progressLine{header("progress"), e.ID, e.Waiting, e.Ready, e.Total}
	case Notice:
		line = noticeLine{header("notice"), e.Level, messageOf(e)}
	case Retried:
		line = retryLine{header("retry"), e.Request, e.Cause}
	case Logged:
		line = logLine{header("log"), e.ID, e.Log}
	case Settled:
		line = verdictLine{header("verdict"), placeOf(e.ID, e.Source), verdictOf(e), e.Rollback}
	case Finished:
		line = resultLine{header("result"), resultOf(run)}
	default:
		return
	}
	to.encoded(json.Marshal(line))
}
