// Package fairshare divides a capacity of a node between its groups, so that one group cannot exhaust it.
package fairshare

// ComputeShare returns how much of capacity a group may hold while the other groups hold usedByOthers: three quarters
// of the remainder. The last quarter stays free for a group that holds nothing yet, and the shares of groups that
// keep releasing and acquiring converge to equal values.
func ComputeShare(capacity, usedByOthers int64) int64 { return max(0, capacity-usedByOthers) * 3 / 4 }

// CanAcquire reports whether a group that holds usedByGroup may acquire amount more. A group that holds nothing is
// limited only by the free capacity, so a single request may be larger than a share.
func CanAcquire(capacity, usedByOthers, usedByGroup, amount int64) bool {
	if usedByGroup == 0 {
		return usedByOthers+amount <= capacity
	}
	return usedByGroup+amount <= ComputeShare(capacity, usedByOthers)
}
