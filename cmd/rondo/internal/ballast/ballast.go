// Package ballast makes garbage collections less frequent. The live heap of a busy node is so small that the collector
// would otherwise run almost continuously. Unlike a higher GOGC, a ballast does not multiply a large heap.
//
// The ballast uses no physical memory only if it is allocated before the first collection. After that, it may overlap
// freed pages, and the runtime then writes zeros to all of it. The package must therefore import nothing, so that it is
// initialized before the packages whose allocations start that collection.
package ballast

// Bytes is never read or written.
var Bytes = make([]byte, 64<<20)
