package render

import (
	"fmt"
	"io"
	"time"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/replay/words"
)

// Summary writes what happened in a stretch, and what is still wrong.
func Summary(w io.Writer, s *incident.Summary) error {
	p := screen.New(w)
	end := s.Coverage.To
	title := "What happened " + stretchText(s.Stretch)
	if len(s.Timeline) == 0 {
		title = "The log shows no change " + stretchText(s.Stretch)
	}
	p.Heading(title)
	p.Commands(summaryRows(s.Timeline, end, false))
	if len(s.StillWrong) == 0 {
		p.Heading("The log shows nothing still wrong at " + words.Clock(end, end))
	} else {
		p.Heading("Still wrong at " + words.Clock(end, end))
		p.Commands(summaryRows(s.StillWrong, end, true))
	}
	if len(s.Coverage.Notes) > 0 {
		p.Gap()
	}
	return p.Flush()
}

// stretchText begins where the log does, if the question begins before that.
func stretchText(s incident.Stretch) string {
	from := s.Coverage.From
	if s.Coverage.BeforeLog {
		from = s.Coverage.Log.Oldest.Time
	}
	to := s.Coverage.To
	return fmt.Sprintf("from %s to %s (%s, %s)", words.Timestamp(from), words.Clock(to, from),
		words.Seconds(to.Sub(from).Seconds()), words.Plural(int(s.Last+1-s.First), "event"))
}

func summaryRows(lines []incident.Line, end time.Time, wrong bool) (rows []screen.CommandRow) {
	for _, line := range lines {
		row := screen.CommandRow{Text: line.Text, Command: line.Command, Style: topicStyles[line.Topic]}
		switch {
		case line.Time.IsZero():
		case wrong:
			row.Label = "for " + words.Seconds(end.Sub(line.Time).Seconds())
		default:
			row.Label = words.Clock(line.Time, end)
		}
		rows = append(rows, row)
	}
	return rows
}

var topicStyles = map[incident.Topic]screen.Style{
	incident.TopicNodesLost: screen.Bad, incident.TopicDown: screen.Bad, incident.TopicNodesRecovered: screen.Good,
	incident.TopicEvictions: screen.Warn, incident.TopicRejected: screen.Warn, incident.TopicPending: screen.Warn,
	incident.TopicFailedWrites: screen.Warn, incident.TopicStuck: screen.Warn, incident.TopicOmitted: screen.Faint,
}
