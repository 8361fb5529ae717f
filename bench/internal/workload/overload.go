package workload

import (
	"context"
	"errors"
	"log"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/measure"
)

// An Operation is a call that the overload benchmark repeats.
type Operation string

// The operations of the overload benchmark.
const (
	OperationHome   Operation = "Home"
	OperationPost   Operation = "Post"
	OperationFollow Operation = "Follow"
)

const overloadUserCount = 2000

// A Load is a closed loop of callers: each starts its next call when its previous one returns.
type Load struct {
	Operation   Operation
	CallerCount int
	Timeout     time.Duration // of each call; 0 for none
	WarmUp      time.Duration // calls that return in this first period are not counted
	Duration    time.Duration // of the period that is counted
}

func pickOverloadUser() weibo.UserID { return 1 + rand.N[weibo.UserID](overloadUserCount) }

// SeedOverload gives each user about 20 follows and 5 posts, and nearly all of them an inbox.
func (e *Environment) SeedOverload() {
	measure.RunParallel(20*overloadUserCount, func(i int) {
		fan := weibo.UserID(1 + i%overloadUserCount)
		target := 1 + (fan+rand.N[weibo.UserID](overloadUserCount-1))%overloadUserCount
		measure.Must(e.service.FollowUser(setupContext, fan, target))
	})
	for _, operation := range []Operation{OperationPost, OperationHome} {
		measure.RunParallel(5*overloadUserCount, func(int) { measure.Check(e.runOperation(setupContext, operation)) })
	}
}

func (e *Environment) runOperation(ctx context.Context, operation Operation) (err error) {
	switch operation {
	case OperationHome:
		_, err = e.service.GetHomePage(ctx, pickOverloadUser(), "")
	case OperationPost:
		_, err = e.service.PostMessage(ctx, pickOverloadUser(), "A message of about the usual length, which is a line or two of text.", weibo.NoOrigin)
	case OperationFollow:
		_, err = e.service.FollowUser(ctx, pickOverloadUser(), overloadUserCount+pickOverloadUser())
	default:
		log.Panicf("unknown operation %q", operation)
	}
	return err
}

// RunLoad applies load and returns the number of successful calls per second.
func (e *Environment) RunLoad(load Load) float64 {
	runCall := func() error {
		if load.Timeout == 0 {
			return e.runOperation(context.Background(), load.Operation)
		}
		ctx, cancel := context.WithTimeout(context.Background(), load.Timeout)
		defer cancel()
		return e.runOperation(ctx, load.Operation)
	}
	start := time.Now().Add(load.WarmUp)
	end := start.Add(load.Duration)
	var successCount atomic.Int64
	var callers sync.WaitGroup
	for range load.CallerCount {
		callers.Go(func() {
			for now := time.Now(); now.Before(end); {
				err := runCall()
				now = time.Now()
				if errors.Is(err, context.DeadlineExceeded) {
					continue
				}
				measure.Check(err)
				if now.After(start) && now.Before(end) {
					successCount.Add(1)
				}
			}
		})
	}
	callers.Wait()
	return float64(successCount.Load()) / load.Duration.Seconds()
}
