package sql

import (
	"sync"

	"modernc.org/libc"
	"modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"
)

// maxSQLiteHeapBytes bounds the memory of all running SQLite statements in this process. In-memory databases add to it.
const maxSQLiteHeapBytes = 384 << 20

// initializeSQLite applies the process-wide configuration. It returns the mutex for changes to the heap limit.
var initializeSQLite = sync.OnceValue(func() *sync.Mutex {
	// POSIX locks are released when any descriptor of the file in this process is closed, as the files built-in may
	// do. Open file description locks are not.
	_, _ = sqlite.OFDLocking(true)
	tls := libc.NewTLS()
	defer tls.Close()
	enable := libc.NewVaList(int32(1))
	defer libc.Xfree(tls, enable)
	lib.Xsqlite3_config(tls, lib.SQLITE_CONFIG_MEMSTATUS, enable) // the limit is enforced only with accounting
	lib.Xsqlite3_hard_heap_limit64(tls, maxSQLiteHeapBytes)
	return new(sync.Mutex)
})

// adjustHeapLimit adds byteCount, which may be negative, to SQLite's heap limit.
func adjustHeapLimit(byteCount int64) {
	mu := initializeSQLite()
	mu.Lock()
	defer mu.Unlock()
	tls := libc.NewTLS()
	defer tls.Close()
	limit := lib.Xsqlite3_hard_heap_limit64(tls, -1) + byteCount
	lib.Xsqlite3_hard_heap_limit64(tls, limit)
	lib.Xsqlite3_soft_heap_limit64(tls, limit) // allocations are checked against the hard limit only above this one
}
