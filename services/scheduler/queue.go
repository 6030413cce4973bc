package scheduler

import "container/list"

// queues holds a FIFO for each tenant that has a request waiting, and the order of their turns.
type queues struct {
	byTenant map[string]*list.Element
	turns    list.List // of *list.List of *ticket
}

func (q *queues) length(tenant string) int {
	if turn := q.byTenant[tenant]; turn != nil {
		return turn.Value.(*list.List).Len()
	}
	return 0
}

func (q *queues) push(t *ticket) {
	turn := q.byTenant[t.request.GetTenant()]
	if turn == nil {
		turn = q.turns.PushBack(list.New())
		q.byTenant[t.request.GetTenant()] = turn
	}
	t.queued = turn.Value.(*list.List).PushBack(t)
}

func (q *queues) remove(t *ticket) {
	turn := q.byTenant[t.request.GetTenant()]
	waiting := turn.Value.(*list.List)
	waiting.Remove(t.queued)
	t.queued = nil
	if waiting.Len() == 0 {
		q.turns.Remove(turn)
		delete(q.byTenant, t.request.GetTenant())
	}
}

// serve offers each tenant's first ticket to answer, in turn. A tenant whose
// ticket is answered goes to the back. One whose ticket is not keeps its place
// and is not asked again, since room only shrinks during a round.
func (q *queues) serve(answer func(*ticket) bool) {
	var passed *list.Element
	for {
		turn := q.turns.Front()
		if passed != nil {
			turn = passed.Next()
		}
		if turn == nil {
			return
		}
		first := turn.Value.(*list.List).Front().Value.(*ticket)
		if answer(first) {
			q.turns.MoveToBack(turn)
			q.remove(first)
		} else {
			passed = turn
		}
	}
}
