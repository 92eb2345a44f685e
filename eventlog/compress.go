package eventlog

import (
	"sync"

	"github.com/cockroachdb/errors"
	"github.com/klauspost/compress/zstd"
)

// dictionary primes zstd with what most events repeat, since a frame often holds
// a single one. It is part of the frame format: a change takes a new version.
const dictionary = "PersistentVolumeClaimReadWriteOnceWaitForFirstConsumerFilesystem" +
	"RequiredDuringSchedulingDoNotScheduleScheduleAnywayPreferNoScheduleDaemonSetStatefulSet" +
	"batch.kubernetes.io/controller-uidbatch.kubernetes.io/job-namecontroller-revision-hash" +
	"statefulset.kubernetes.io/pod-nameapp.kubernetes.io/instanceapp.kubernetes.io/name" +
	"node.kubernetes.io/instance-typetopology.kubernetes.io/regiontopology.kubernetes.io/zone" +
	"kubernetes.io/archamd64kubernetes.io/oslinuxkubernetes.io/hostname" +
	"ephemeral-storagehugepages-2Minvidia.com/gpuregistry.k8s.io/pause:docker.io/library/" +
	" nodes are available: node(s) had untolerated taint node(s) didn't match Pod's node affinity/selector" +
	"Insufficient cpu, Insufficient memory. preemption: No preemption victims found for incoming pod" +
	"Preemption is not helpful for scheduling.NodeResourcesFitUnschedulableDisruptionTarget" +
	"PodReadyToStartContainersInitializedContainersReadyContainersNotReadySucceededRunning" +
	"kube-controller-managerkube-systemkubeletkubectl-kube-api-access-BestEffortBurstableGuaranteed" +
	"\x0a\x11pod-template-hash\x0a\x0aReplicaSet\x2a\x07apps/v1\x30\x01\x38\x01" +
	"\x0a\x1cnode.kubernetes.io/not-ready\x12\x06Exists\x1a\x00\x22\x09NoExecute\x28\xac\x02" +
	"\x0a\x1enode.kubernetes.io/unreachable\x12\x06Exists\x1a\x00\x22\x09NoExecute\x28\xac\x02" +
	"\x0a\x03cpu\x12\x06\x0a\x04100m\x0a\x06memory\x12\x07\x0a\x05128Mi" +
	"\x0a\x0cPodScheduled\x12\x04True\x1a\x00\x22\x00\x2a\x00\x32\x00\x0a\x07Pending" +
	"\x14PreemptLowerPriority\x11default-scheduler\x05berth\x12\x00\x1a\x07default\x22\x00\x2a\x00\x32\x00\x38\x00"

// One encoder and one decoder with a window of one frame keep the process small.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		return must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(maxPayload), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false),
			zstd.WithEncoderDictRaw(0, []byte(dictionary))))
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		return must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(2), zstd.WithDecoderMaxMemory(2*maxPayload),
			zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderDictRaw(0, []byte(dictionary))))
	})
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(errors.Wrap(err, "zstd refuses constant options"))
	}
	return value
}

func compress(raw []byte) []byte {
	return encoder().EncodeAll(raw, make([]byte, 0, len(raw)/4+256))
}

// decompress stops at the capacity of scratch, so a frame that lies about its size cannot use up memory.
func decompress(stored []byte, size int, scratch *[]byte) ([]byte, error) {
	const slack = 64 // lets zstd copy in whole words
	if cap(*scratch) < size+slack {
		*scratch = make([]byte, 0, size+slack)
	}
	raw, err := decoder().DecodeAll(stored, (*scratch)[:0])
	return raw, errors.Wrap(err, "zstd")
}
