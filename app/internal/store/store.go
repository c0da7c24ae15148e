// Package store keeps the App's rows: deliveries, runs, pages, scores, profiles and configs. A change
// that calls for work adds its jobs to the queue in the same transaction.
package store

import (
	"github.com/mcp-referee/mcp-referee/app/internal/queue"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// Store reads and writes the rows.
type Store struct {
	db     *db.DB
	queue  *queue.Queue
	intake intake
}

// New gives the store in a database, which must also be the queue's.
func New(database *db.DB, jobs *queue.Queue) *Store { return &Store{db: database, queue: jobs} }
