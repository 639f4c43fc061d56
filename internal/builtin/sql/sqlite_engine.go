package sql

import (
	"context"
	"time"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// An engine is a connection through SQLite's C interface. The database/sql driver is unsuitable: it rewrites text that
// looks like a date, and runs every statement in a string.
type engine struct {
	tls *libc.TLS
	db  uintptr
}

type engineError struct {
	code    int32
	message string
}

func (e *engineError) Error() string { return e.message }

func openEngine(path string, mode int32) (*engine, error) {
	initializeSQLite()
	e := &engine{tls: libc.NewTLS()}
	name, free := e.newCString(path)
	handle := e.tls.Alloc(8)
	status := lib.Xsqlite3_open_v2(e.tls, name, handle, mode|lib.SQLITE_OPEN_NOMUTEX, 0)
	e.db = libc.AtomicLoadPUintptr(handle)
	e.tls.Free(8)
	free()
	if err := e.checkStatus(status); err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *engine) close() {
	lib.Xsqlite3_close_v2(e.tls, e.db)
	e.tls.Close()
}

func (e *engine) checkStatus(status int32) error {
	if status == lib.SQLITE_OK || status == lib.SQLITE_ROW || status == lib.SQLITE_DONE {
		return nil
	}
	return &engineError{status, libc.GoString(lib.Xsqlite3_errmsg(e.tls, e.db))}
}

// newCString copies s to C memory.
func (e *engine) newCString(s string) (address uintptr, free func()) {
	address, err := libc.CString(s)
	if err != nil {
		panic(err) // out of memory, which is fatal for Go allocations too
	}
	return address, func() { libc.Xfree(e.tls, address) }
}

func (e *engine) configure(option, value int32) error {
	args := libc.NewVaList(value, uintptr(0))
	defer libc.Xfree(e.tls, args)
	return e.checkStatus(lib.Xsqlite3_db_config(e.tls, e.db, option, args))
}

// prepare compiles the first statement in sql, and returns the remaining text.
func (e *engine) prepare(sql string) (stmt uintptr, rest string, err error) {
	source, free := e.newCString(sql)
	defer free()
	results := e.tls.Alloc(16)
	defer e.tls.Free(16)
	if err := e.checkStatus(lib.Xsqlite3_prepare_v2(e.tls, e.db, source, -1, results, results+8)); err != nil {
		return 0, "", err
	}
	return libc.AtomicLoadPUintptr(results), sql[libc.AtomicLoadPUintptr(results+8)-source:], nil
}

type authorizer func(tls *libc.TLS, argument uintptr, action int32, first, second, database, trigger uintptr) int32

// setAuthorizer requires callback to be a top-level function, whose address is constant.
func (e *engine) setAuthorizer(callback authorizer, argument uintptr) error {
	address := *(*uintptr)(unsafe.Pointer(&callback)) //nolint:gosec // the callback convention of modernc.org/sqlite
	return e.checkStatus(lib.Xsqlite3_set_authorizer(e.tls, e.db, address, argument))
}

// interruptOnCancel stops the running statement when ctx ends, until release is called.
func (e *engine) interruptOnCancel(ctx context.Context) (release func()) {
	finished, exited := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(exited)
		tls := libc.NewTLS()
		defer tls.Close()
		for { // repeated, because SQLite ignores an interrupt before the first step
			lib.Xsqlite3_interrupt(tls, e.db)
			select {
			case <-finished:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() {
		if !stop() {
			close(finished)
			<-exited
		}
	}
}
