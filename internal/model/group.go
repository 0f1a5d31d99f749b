package model

// DefaultGroup is the name of the group that a node creates on its first start.
const DefaultGroup = "default"

// GroupSettings holds the settings of a group, which only an admin can change.
type GroupSettings struct {
	// Disabled rejects new tasks, and stops starting tasks and firing jobs. Running attempts can finish.
	Disabled bool `json:"disabled"`
	// CreateScenes creates an unknown scene on first use. If it is false, only a manifest can create a scene.
	CreateScenes bool `json:"createScenes"`
}
