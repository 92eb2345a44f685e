// The answers of the JSON routes, as far as the page reads them.

/**
 * @typedef {{sequence: number, time: string}} Moment
 * @typedef {Moment & {asOf: string, notes?: string[]}} At
 * @typedef {{namespace?: string, name: string, uid: string}} Ref
 * @typedef {Record<string, number>} Requests
 */

/**
 * @typedef {object} Status
 * @property {"waiting" | "loading" | "ready"} state
 * @property {string} [error]
 * @property {string} [hint]
 * @property {string} [source]
 * @property {string} [mode]
 * @property {boolean} live
 * @property {string} [writer]
 * @property {string} [notice] why the log is not live, if it could be
 * @property {string} now
 * @property {string} currentAt when the log's end was last known to be the present
 * @property {Moment} oldest absent while waiting, as is newest
 * @property {Moment} newest
 * @property {number} read
 */

/**
 * @typedef {Moment & {bound: number, unschedulable: number, preemptions: number, pending: number}} Bucket
 * @typedef {Moment & {kind: string, text: string}} Mark
 * @typedef {{from: string, to: string, after: number, resumed?: number, text: string}} Gap
 * @typedef {{axis: "time" | "events", from: Moment, to: Moment, buckets: Bucket[], marks: Mark[], gaps: Gap[]}} Timeline
 */

/**
 * @typedef {{name: string, group?: string, cordoned?: boolean, taints?: number, requested: number[], allocatable: number[]}} Cell
 * @typedef {At & {synced: boolean, pending: number, labels: string[], resources: string[], nodes: Cell[]}} Cluster
 */

/**
 * @typedef {{name: string, requested: number, allocatable: number}} Use
 * @typedef {{name: string, cordoned?: boolean, taints?: string[], pods: number, maxPods: number, resources: Use[]}} NodeUse
 * @typedef {Ref & {status: string, priority: number, requests: Requests}} PlacedPod
 * @typedef {Ref & {priority: number, requests: Requests, waitSeconds: number, reason: string, nominatedNode?: string}} PendingPod
 * @typedef {Moment & {what: string, pod?: Ref, text?: string}} Entry
 * @typedef {At & {name: string, node: NodeUse | null, labels?: Record<string, string>, pods: PlacedPod[], nominated: PendingPod[],
 *   history: Entry[], earlier: boolean}} NodePage
 */

/**
 * @typedef {Ref & {owner?: string, status: string, node?: string, preemptedBy?: Ref}} Match
 * @typedef {At & {total: number, pods: Match[], nodes?: string[]}} Matches
 * @typedef {{reason: string, count: number, pods: PendingPod[]}} Reason
 * @typedef {At & {total: number, groups: Reason[]}} Pending
 */

/**
 * @typedef {{plugin: string, detail: string, fix?: string}} Failure
 * @typedef {object} NodeResult
 * @property {string} name
 * @property {boolean} feasible
 * @property {Failure[]} [failures]
 * @property {Record<string, number>} scores
 * @property {number} total
 * @property {Record<string, string>} [why]
 * @property {string} [byPreemption]
 * @typedef {{plugin: string, rejected: number, left: number, reasons: Record<string, number>}} Stage
 */

/**
 * @typedef {object} Evidence
 * @property {number} sequence
 * @property {string} time
 * @property {string} pod
 * @property {string} node
 * @property {string} nominatedNode
 * @property {string} message
 * @property {"matched" | "differs" | "failed" | "unrecorded"} check
 * @property {boolean} [shadow]
 * @property {string} [trouble]
 * @property {string[]} [notes]
 * @property {number} nodeCount
 * @property {Stage[]} funnel
 * @property {NodeResult[]} best
 * @property {NodeResult[]} nearest
 * @property {NodeResult} [asked]
 * @property {{row: string, total: number, nodes: {name: string, detail?: string}[]}} [opened]
 */

/**
 * @typedef {Moment & {what: string, text: string, node?: string, pods?: Ref[], woken?: string}} Step
 * @typedef {Ref & Moment & {fate: string, node?: string}} Other
 * @typedef {At & {pod: string, uid: string, fate: string, owner?: string, priority: number, requests: string, answer: string[],
 *   whyNot?: string, life: Step[], omittedSteps?: number, others?: Other[], moreOthers?: number, namesakes?: string[], evidence?: Evidence}} PodPage
 */

/**
 * @typedef {{status: Status, timeline: Timeline, moment: At, cluster: Cluster, node: NodePage, pods: Matches,
 *   pod: PodPage, pending: Pending}} Routes
 */

export {};
