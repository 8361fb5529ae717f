package pipeline

import "container/heap"

// A requestQueue is a min-heap of the requests that wait for a batch, by sort key.
type requestQueue []*Request

func (q *requestQueue) add(request *Request) { heap.Push(q, request) }

func (q *requestQueue) remove(request *Request) { heap.Remove(q, request.queueIndex) }

func (q requestQueue) Len() int { return len(q) }

func (q requestQueue) Less(i, j int) bool { return q[i].priority.sortKey < q[j].priority.sortKey }

func (q requestQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].queueIndex, q[j].queueIndex = i, j
}

func (q *requestQueue) Push(element any) {
	request := element.(*Request)
	request.queueIndex = len(*q)
	*q = append(*q, request)
}

func (q *requestQueue) Pop() any {
	lastIndex := len(*q) - 1
	request := (*q)[lastIndex]
	request.queueIndex = -1
	(*q)[lastIndex] = nil
	*q = (*q)[:lastIndex]
	return request
}
