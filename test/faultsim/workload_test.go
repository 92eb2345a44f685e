package faultsim

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// populate makes a cluster that is short of everything, and plans what its users will do.
func (w *world) populate() {
	s := w.server
	s.create(&storagev1.StorageClass{
		ObjectMeta: named("local"), Provisioner: "kubernetes.io/no-provisioner", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	s.create(&storagev1.StorageClass{
		ObjectMeta: named("made"), Provisioner: "disks.example.com", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	class := &resourcev1.DeviceClass{ObjectMeta: named("gpu")}
	class.Labels = map[string]string{"berth/allocate": "true"} // the simulated Berth does not serve default-scheduler
	s.create(class)
	for range 2 + w.IntN(3) {
		w.addNode()
	}
	if w.withGangs {
		w.addNode()
		w.addNode()
	}
	pods := cmp.Or(w.pods, 6+w.IntN(16))
	// Things happen in bursts, or they would seldom collide.
	bursts := []time.Duration{0, w.within(storm), w.within(storm), w.within(storm), w.within(storm)}
	moment := func() time.Duration { return bursts[w.IntN(len(bursts))] + w.within(time.Second) }
	for i := range pods {
		name := fmt.Sprint("p", i)
		if w.webhook.manner != "" && i%2 == 0 {
			name = guarded + "-" + name
		}
		w.after(moment(), func() { w.addPod(name) })
	}
	for range pods / 2 {
		w.after(moment(), w.meddle)
	}
	if w.withGangs {
		w.planGangs(moment)
	}
}

func (w *world) addNode() {
	name := fmt.Sprint("n", len(w.server.history))
	w.server.create(node(name, 4+w.Int64N(5)))
	w.server.create(gpus(name, 1+w.IntN(2)))
	for i := range w.IntN(3) {
		w.server.create(localVolume(fmt.Sprint(name, "-disk", i), name))
	}
}

func (w *world) addPod(name string) {
	s := w.server
	if find[*corev1.Pod](s, name) != nil {
		return
	}
	p := pod(name, 1+w.Int64N(3), 100*w.Int32N(3))
	g := w.gangNamed(name)
	if g != nil {
		g.enrol(p)
	}
	if w.IntN(8) == 0 {
		p.Finalizers = []string{"example.com/linger"}
	}
	if w.IntN(3) == 0 {
		if find[*corev1.PersistentVolumeClaim](s, name) == nil {
			s.create(volumeClaim(name, []string{"local", "local", "made"}[w.IntN(3)]))
		}
		useVolume(p)
	}
	if w.IntN(3) == 0 {
		claim := []string{name, name, namespaceOf(name) + "-shared"}[w.IntN(3)]
		if g != nil {
			claim = name // Berth does not support claims that members share
		}
		if find[*resourcev1.ResourceClaim](s, claim) == nil {
			s.create(deviceClaim(claim))
		}
		p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: &claim}}
	}
	s.create(p)
}

// heckle goes for the pod and the node of a decision that is being carried out.
func (w *world) heckle(d *eventlog.Decision) {
	if d.HasPreBindWork() && w.requeuesVictims() && w.IntN(2) == 0 {
		w.sendPreemptor(d.Node)
		return
	}
	if w.IntN(3) == 0 {
		w.addPod(fmt.Sprint("late", w.IntN(6)))
	}
	if pod, node := find[*corev1.Pod](w.server, d.Pod.Name), find[*corev1.Node](w.server, d.Node); pod != nil && node != nil {
		w.disturb(pod, node)
	}
}

// raceBinding sends a preemptor while a binding that followed PreBind work is on the wire, too late to stop it.
func (w *world) raceBinding(binding *corev1.Binding) {
	pod := find[*corev1.Pod](w.server, binding.Name)
	nominated := pod != nil && pod.Status.NominatedNodeName != ""
	if nominated && w.requeuesVictims() && w.strikes(w.weather.heckle, "preemptors that race a binding") {
		w.sendPreemptor(binding.Target.Name)
	}
}

// sendPreemptor has an important pod ask for most of a node, and soon go again.
func (w *world) sendPreemptor(node string) {
	urgent := pod(fmt.Sprint("urgent", len(w.server.history)), 4, 300)
	urgent.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
	w.server.create(urgent)
	w.after(w.within(3*time.Second), func() {
		if current := find[*corev1.Pod](w.server, urgent.Name); current != nil {
			w.server.deletePod(current)
		}
	})
}

func (w *world) meddle() {
	s := w.server
	pods, nodes := all[*corev1.Pod](s), all[*corev1.Node](s)
	if len(pods) == 0 || len(nodes) == 0 {
		w.addNode()
		return
	}
	w.disturb(pods[w.IntN(len(pods))], nodes[w.IntN(len(nodes))])
}

// disturb is a user who gets in the scheduler's way, though never by overfilling a node.
func (w *world) disturb(pod *corev1.Pod, node *corev1.Node) {
	s := w.server
	switch roll := w.IntN(24); {
	case roll < 4:
		s.deletePod(pod)
		w.after(w.within(3*time.Second), func() { w.dropClaims(pod.Name) })
	case roll < 8:
		s.deletePod(pod)
		w.after(w.latency(), func() { w.addPod(pod.Name) })
	case roll < 10:
		w.annotate(pod)
	case roll < 12:
		edit(s, pod, func(pod *corev1.Pod) { pod.Labels = map[string]string{"edited": w.now.String()} })
	case roll < 15:
		w.touchClaims(pod)
	case roll < 18:
		edit(s, node, func(node *corev1.Node) { node.Spec.Unschedulable = !node.Spec.Unschedulable })
	case roll < 19:
		s.remove(node)
	case roll < 20:
		w.addNode()
	case pod.Spec.NodeName == "" && len(pod.Spec.ResourceClaims) == 0:
		w.tally["pods bound by somebody else"]++
		edit(s, pod, func(pod *corev1.Pod) { pod.Spec.NodeName = "elsewhere" })
	case pod.Spec.NodeName != "":
		edit(s, pod, func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded })
	}
}

// touchClaims moves versions with edits that the log does not keep.
func (w *world) touchClaims(pod *corev1.Pod) {
	s := w.server
	if claim := deviceClaimOf(s, pod); claim != nil {
		edit(s, claim, func(c *resourcev1.ResourceClaim) { metav1.SetMetaDataAnnotation(&c.ObjectMeta, "seen", w.now.String()) })
	}
	for _, pv := range all[*corev1.PersistentVolume](s) {
		edit(s, pv, func(pv *corev1.PersistentVolume) {
			metav1.SetMetaDataAnnotation(&pv.ObjectMeta, "seen", w.now.String())
		})
	}
}

// dropClaims deletes a pod's claims, if the pod is gone and nothing protects them.
func (w *world) dropClaims(name string) {
	s := w.server
	if find[*corev1.Pod](s, name) != nil {
		return
	}
	if claim := find[*corev1.PersistentVolumeClaim](s, name); claim != nil {
		s.remove(claim)
	}
	if claim := find[*resourcev1.ResourceClaim](s, name); claim != nil {
		s.remove(claim)
	}
}
