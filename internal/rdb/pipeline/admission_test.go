package pipeline

import (
	"context"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"

	"github.com/weibo/weibo/internal/rdb/command"
)

func newDeadlineContext(t *testing.T, deadline time.Time) context.Context {
	ctx, cancel := context.WithDeadline(t.Context(), deadline)
	t.Cleanup(cancel)
	return ctx
}

func TestAdmission_DistinguishesCallsWithEqualDeadlines(t *testing.T) {
	admission, deadline := NewAdmission(), time.Now().Add(time.Minute)
	admitted, other := newDeadlineContext(t, deadline), newDeadlineContext(t, deadline)
	assert.False(t, admission.isAdmitted(admitted))
	admission.admitCall(admitted)
	assert.True(t, admission.isAdmitted(admitted))
	type key struct{}
	assert.True(t, admission.isAdmitted(context.WithValue(admitted, key{}, 1)))
	assert.False(t, admission.isAdmitted(other))
	assert.True(t, admission.isAdmitted(t.Context()), "a call without a deadline")
}

func TestRequestQueue_ServesEarliestDeadlineThatCanBeMet(t *testing.T) {
	var queue requestQueue
	admission, now := NewAdmission(), getMonotonicTime()
	newContext := func(timeout time.Duration) context.Context {
		return newDeadlineContext(t, processStart.Add(now+timeout))
	}
	add := func(ctx context.Context, name string) {
		now += time.Millisecond
		queue.add(&Request{commands: []command.Command{command.New(name, "")}, priority: admission.getPriority(ctx, now)})
	}
	drainAfter := func(delay time.Duration) (names []string) {
		for len(queue) > 0 {
			request := queue.peek(now + delay)
			queue.remove(request)
			names = append(names, request.commands[0].Name())
		}
		return names
	}

	add(newContext(time.Minute), "demoted, older")
	add(t.Context(), "no deadline")
	add(newContext(time.Minute), "demoted, newer")
	add(newContext(time.Hour), "distant deadline")
	assert.Equal(t, []string{"no deadline", "distant deadline", "demoted, newer", "demoted, older"}, drainAfter(40*time.Second))

	add(newContext(500*time.Millisecond), "later deadline")
	add(newContext(400*time.Millisecond), "earlier deadline")
	assert.Equal(t, []string{"earlier deadline", "later deadline"}, drainAfter(0))

	admitted := newContext(time.Minute)
	admission.admitCall(admitted)
	add(admitted, "admitted")
	add(newContext(time.Minute), "first request")
	assert.Equal(t, []string{"admitted", "first request"}, drainAfter(20*time.Second))
}

func TestFillBatch_OverloadLimitsFirstRequests(t *testing.T) {
	read := command.New("GET", "key")
	script := read.AllowOOM()
	for _, test := range []struct {
		shardCount, expectedCount int
		cmd                       command.Command
	}{{1, 320, read}, {1, 320, script}, {2, 64, read}, {2, 32, script}, {100, 16, script}} {
		node := NewNodeFromPool(&redis.Pool{MaxActive: 1})
		node.activeBatchCount = 1 // so that the node starts no batch itself
		node.SetShardCount(test.shardCount)
		enqueue := func(count int, priority priority) {
			for range count {
				node.enqueue(&Request{commands: []command.Command{test.cmd}}, priority)
			}
		}
		fillBatches := func() (requests []*Request) {
			for range maxActiveBatches {
				requests = append(requests, node.fillBatch(func() {}).requests...)
			}
			return requests
		}
		enqueue(2*overloadQueueLength, priority{sortKey: 2, demoteAt: never, isFirstRequest: true})
		firstRequests := fillBatches()
		assert.Len(t, firstRequests, test.expectedCount)

		node.cancelRequest(firstRequests[0])
		assert.Len(t, fillBatches(), 1, "replaces the canceled request")

		enqueue(3, priority{sortKey: 1, demoteAt: never})
		assert.Len(t, fillBatches(), 3, "admitted calls are not limited")
	}
}
