package validate

import (
	"errors"
	"slices"
	"strings"

	"github.com/weibo/weibo/internal/errs"
)

const (
	maxTopicBytes = 256
	maxTopicCount = 32

	// maxTopicInputCount bounds the work of normalizing a list of duplicates.
	maxTopicInputCount = 1024
)

// NormalizeTopic returns the canonical form of a topic name, which is normalized as a
// user name is. Without its outer spaces, name must be valid UTF-8 of at most 256 bytes, and not blank.
func NormalizeTopic(name string) (canonical string, err error) {
	name = strings.TrimSpace(name)
	if err := checkText("topic", name, maxTopicBytes); err != nil {
		return "", err
	}
	canonical = normalizeKey(name)
	return canonical, Require(canonical != "", "topic", "must not be blank")
}

// NormalizeTopics applies [NormalizeTopic] to names and removes duplicates, keeping
// the order of first occurrence. At most 32 topics may remain, of at most 1,024 names.
func NormalizeTopics(names []string) ([]string, error) {
	if len(names) > maxTopicInputCount {
		return nil, errs.NewInvalid("topics", "must have at most %d names including duplicates, got %d", maxTopicInputCount, len(names))
	}
	var topics []string
	for index, name := range names {
		topic, err := NormalizeTopic(name)
		var invalid *errs.InvalidError
		if errors.As(err, &invalid) {
			return nil, errs.NewInvalid("topics", "name at index %d %s", index, invalid.Reason)
		}
		if !slices.Contains(topics, topic) {
			topics = append(topics, topic)
		}
	}
	if len(topics) > maxTopicCount {
		return nil, errs.NewInvalid("topics", "must have at most %d distinct names, got %d", maxTopicCount, len(topics))
	}
	return topics, nil
}
