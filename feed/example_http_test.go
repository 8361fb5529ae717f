package feed_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
)

// A handler serves a page as JSON. A cursor goes into a URL as it is.
func Example_httpHandler() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	f := feed.New(c)
	if _, err := f.Post(ctx, lin, "Anyone here?"); err != nil {
		log.Fatal(err)
	}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /users/{name}/messages", func(w http.ResponseWriter, r *http.Request) {
		const viewer = 0 // an anonymous viewer; a service takes this from its session
		var page feed.Page[feed.Entry]
		author, err := account.New(c).ByName(r.Context(), r.PathValue("name"))
		if err == nil {
			page, err = f.Personal(r.Context(), viewer, author.ID, feed.Cursor(r.FormValue("after")), 1)
		}
		switch {
		case errors.Is(err, weibo.ErrInvalid):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case errors.Is(err, weibo.ErrNotFound):
			http.NotFound(w, r)
		case err != nil: // it may name a server, so it is for the log
			log.Print(err)
			http.Error(w, "try again later", http.StatusServiceUnavailable)
		default:
			w.Header().Set("Content-Type", "application/json")
			if err := json.NewEncoder(w).Encode(page); err != nil {
				log.Print(err)
			}
		}
	})

	get := func(url string) (page feed.Page[feed.Entry]) {
		w := httptest.NewRecorder()
		mux.ServeHTTP(w, httptest.NewRequest(http.MethodGet, url, nil))
		if w.Code != http.StatusOK {
			fmt.Println(w.Code, http.StatusText(w.Code))
			return page
		}
		if err := json.NewDecoder(w.Body).Decode(&page); err != nil {
			log.Fatal(err)
		}
		fmt.Println(w.Code, page.Items[0].Content)
		return page
	}
	first := get("/users/lin/messages")
	get("/users/lin/messages?after=" + string(first.Next))
	get("/users/lin/messages?after=nonsense")
	get("/users/nobody/messages")
	// Output:
	// 200 Anyone here?
	// 200 Hello
	// 400 Bad Request
	// 404 Not Found
}
