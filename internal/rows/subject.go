package rows

import "context"

// A Subject is what a list's rows stand for, in the words of messages.
type Subject struct {
	// Key is the one in the lump file, and Plural the word in a sentence.
	Key, Plural string
}

type subjectKey struct{}

// WithSubject returns a context for a source whose rows are not contexts.
func WithSubject(ctx context.Context, subject Subject) context.Context {
	return context.WithValue(ctx, subjectKey{}, subject)
}

// SubjectOf returns what WithSubject has set, or else the subject of a lump's contexts.
func SubjectOf(ctx context.Context) Subject {
	if subject, ok := ctx.Value(subjectKey{}).(Subject); ok {
		return subject
	}
	return Subject{Key: "contexts", Plural: "contexts"}
}
