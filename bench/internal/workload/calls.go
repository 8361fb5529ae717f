package workload

import (
	"log"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/implementation"
	"github.com/weibo/weibo/bench/internal/measure"
)

func (c call) pickUser() weibo.UserID { return pickElement(c.random, c.users) }

func (c call) pickMessage() weibo.MessageID {
	return resolvePlainRepost(pickElement(c.random, c.messages))
}

// getReader returns the readers round-robin, by call number.
func (c call) getReader() weibo.UserID { return c.readers[c.number%len(c.readers)] }

// readFullPages reads pageCount pages of the reader's home timeline, which must all be full, and returns the last.
func (c call) readFullPages(pageCount int) (page implementation.Page) {
	for range pageCount {
		page = measure.Must(c.service.GetHomePage(c.ctx, c.getReader(), page.Next))
		if len(page.Items) != implementation.PageSize {
			log.Panicf("%s: expected %d entries in a page, got %d", c.name, implementation.PageSize, len(page.Items))
		}
	}
	return page
}

func newScrollCall(pageCount int) func(call) { return func(c call) { c.readFullPages(pageCount) } }

func (c call) readHome() { measure.Must(c.service.GetHomePage(c.ctx, c.getReader(), "")) }

func (c call) readHomeAndLike() { c.likeEntry(c.getReader(), c.readFullPages(1)) }

// likeEntry likes an entry of page that viewer has not liked, if there is one.
func (c call) likeEntry(viewer weibo.UserID, page implementation.Page) {
	firstIndex := c.random.IntN(len(page.Items))
	for i := range page.Items {
		entry := &page.Items[(firstIndex+i)%len(page.Items)]
		if entry.Original != nil && entry.Content == "" {
			entry = entry.Original
		}
		if !entry.Liked {
			measure.Must(c.service.LikeMessage(c.ctx, viewer, entry.ID))
			return
		}
	}
}

func (c call) followAndReadHome() {
	candidates, candidateIndex := c.unfollowedAuthors[c.number%len(c.readers)], c.number/len(c.readers)
	if candidateIndex >= len(candidates) {
		log.Panicf("each reader has followed all %d remaining authors; lower -rounds or -sample", len(candidates))
	}
	if !measure.Must(c.service.FollowUser(c.ctx, c.getReader(), candidates[candidateIndex])) {
		log.Panicf("%s: user %d already follows user %d", c.name, c.getReader(), candidates[candidateIndex])
	}
	c.readFullPages(1)
}

func (c call) followAuthor() { c.followNewTarget(c.number % len(c.readers) * readerInterval) }

func (c call) followUserWithoutPosts() {
	measure.Must(c.service.FollowUser(c.ctx, c.pickUser(), getSyntheticUser(c.number)))
}

func (c call) likeMessage() {
	measure.Must(c.service.LikeMessage(c.ctx, c.pickUser(), c.pickMessage()))
}

func (c call) postMessage() {
	measure.Must(c.service.PostMessage(c.ctx, c.authors[0], messageContent, weibo.NoOrigin))
}

func (c call) broadcastMessage() {
	message := c.messages[c.number]
	measure.Check(c.service.BroadcastMessage(c.ctx, message.ID, message.Time, c.readers...))
}

func (c call) checkFollowing() {
	measure.Must(c.service.IsFollowing(c.ctx, c.pickUser(), c.pickUser()))
}

func (c call) checkLiking() { measure.Must(c.service.IsLiking(c.ctx, c.pickUser(), c.pickMessage())) }
func (c call) countLikes()  { measure.Must(c.service.CountLikes(c.ctx, c.pickMessage())) }
func (c call) getMessage()  { measure.Must(c.service.GetMessage(c.ctx, c.pickMessage())) }
