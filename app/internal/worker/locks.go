package worker

import "sync"

// pullLocks lets one run at a time publish to a pull request, so that two cannot both find no
// summary comment and each post one.
type pullLocks struct {
	mu    sync.Mutex
	locks map[pullKey]*countedLock
}

type pullKey struct {
	repository int64
	number     int
}

type countedLock struct {
	sync.Mutex
	users int
}

func (p *pullLocks) lock(repository int64, number int) (unlock func()) {
	key := pullKey{repository, number}
	p.mu.Lock()
	if p.locks == nil {
		p.locks = map[pullKey]*countedLock{}
	}
	if p.locks[key] == nil {
		p.locks[key] = &countedLock{}
	}
	held := p.locks[key]
	held.users++
	p.mu.Unlock()

	held.Lock()
	return func() {
		held.Unlock()
		p.mu.Lock()
		defer p.mu.Unlock()
		if held.users--; held.users == 0 {
			delete(p.locks, key)
		}
	}
}
