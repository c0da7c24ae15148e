package fake

import (
	"context"
	"errors"
	"hash/crc32"
	"net/url"
	"slices"
)

// The actions on labels are functions for the reason that [Merge] is.

// Label has the maintainer put a label on the pull request, and delivers the labeled event.
func Label(ctx context.Context, p *Pull, name string) error {
	return p.act(ctx, "label", func() error {
		if slices.Contains(p.labels, name) {
			return errors.New("it has that label already")
		}
		p.labels = append(p.labels, name)
		p.emit("labeled", maintainer, object{"label": p.repo.labelJSON(name)})
		return nil
	})
}

// Unlabel takes a label off the pull request, and delivers the unlabeled event.
func Unlabel(ctx context.Context, p *Pull, name string) error {
	return p.act(ctx, "unlabel", func() error {
		if !slices.Contains(p.labels, name) {
			return errors.New("it has no such label")
		}
		p.labels = without(p.labels, name)
		p.emit("unlabeled", maintainer, object{"label": p.repo.labelJSON(name)})
		return nil
	})
}

// RenameLabel renames a label of the repository, or deletes it if the new name is empty.
// The only event is label.edited or label.deleted: none names the pull requests that had it.
func RenameLabel(ctx context.Context, r *Repo, from, to string) error {
	return r.act(ctx, "change the label "+from, func() error {
		for _, p := range r.pulls {
			if i := slices.Index(p.labels, from); i >= 0 {
				p.labels[i] = to
				p.labels = without(p.labels, "")
			}
		}
		if to == "" {
			r.emit("label", maintainer, object{"action": "deleted", "label": r.labelJSON(from)})
		} else {
			r.emit("label", maintainer, object{"action": "edited", "label": r.labelJSON(to), "changes": object{"name": object{"from": from}}})
		}
		return nil
	})
}

// LagLabels makes the API go on showing today's labels, until the App has got the pull request this many times.
func LagLabels(p *Pull, reads int) {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	p.staleLabels, p.staleLabelReads = slices.Clone(p.labels), reads
}

func (r *Repo) labelJSON(name string) object {
	return object{
		"id": crc32.ChecksumIEEE([]byte(name)), "node_id": "LA_" + url.QueryEscape(name), "url": r.apiURL("/labels/%s", url.PathEscape(name)),
		"name": name, "color": "ededed", "default": false, "description": nil,
	}
}
