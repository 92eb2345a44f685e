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
 * @property {boolean} [plan]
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
 * @typedef {{name: string, group?: string, unusable?: string, taints?: number, requested: number[], allocatable: number[]}} Cell
 * @typedef {{placed: number, pending: number, finished: number}} Count
 * @typedef {{nodes: number, reasons?: Record<string, number>, resources: Use[]}} Total
 * @typedef {{usable: Total, unusable: Total}} Room
 * @typedef {Count & {synced: boolean, room: Room, labels: string[], resources: string[], nodes: Cell[]}} Layout
 * @typedef {At & Layout} Cluster
 */

/**
 * @typedef {{name: string, requested: number, allocatable: number, free?: number}} Use
 * @typedef {{name: string, unusable?: string, taints?: string[], pods: number, maxPods: number, resources: Use[]}} NodeUse
 * @typedef {Ref & {status: string, priority: number, requests: Requests}} PlacedPod
 * @typedef {Ref & {priority: number, requests: Requests, wait?: string, reason: string, nominatedNode?: string, group?: GroupKey}} PendingPod
 * @typedef {Moment & {what: string, pod?: Ref, text?: string, author?: string}} Entry
 * @typedef {At & {name: string, node: NodeUse | null, labels?: Record<string, string>, pods: PlacedPod[], nominated: PendingPod[],
 *   answer: string[], turnsAway: {workload: WorkloadName, pods: string[], reason: string}[], history: Entry[], earlier: boolean}} NodePage
 */

/**
 * @typedef {Ref & {owner?: string, status: string, node?: string, preemptedBy?: Ref}} Match
 * @typedef {At & {total: number, pods: Match[], nodes?: string[]}} Matches
 * @typedef {{reason: string, count: number, pods: PendingPod[]}} Reason
 * @typedef {WorkloadName & {count: number, reasons: Reason[]}} WaitingWorkload
 * @typedef {At & {total: number, longestWait: string, groups: Reason[], reasons: Reason[], pods?: PendingPod[],
 *   workloads: WaitingWorkload[], workloadCount: number}} Pending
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
 * @typedef {{plugin: string, rejected: number, left: number, reasons: Record<string, number>, pinned?: boolean}} Stage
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
 * @property {string} [choice]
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
 *   onNode?: string, nominatedTo?: string, workload?: WorkloadName, advice?: Advice[],
 *   whyNot?: string, life: Step[], omittedSteps?: number, others?: Other[], moreOthers?: number, namesakes?: string[], evidence?: Evidence, group?: GroupKey}} PodPage
 */

/**
 * @typedef {{from: string, to: string, beforeLog: boolean, log: {oldest: Moment}, gaps: {from: string, to: string, after: number, resumed?: number}[]}} Coverage
 * @typedef {{first: number, last: number, coverage: Coverage}} Stretch
 * @typedef {{view: string, kind?: string, namespace?: string, name?: string, selector?: string, node?: string, cause?: string, type?: string,
 *   table?: string, since?: number, until?: number, at?: number}} Target
 * @typedef {{topic: string, text: string, sequence?: number, time?: string, for?: string, nodes?: string[], workloads?: {name: string}[], target: Target}} Line
 * @typedef {At & Stretch & {timeline: Line[], stillWrong: Line[], count?: Count, room?: Room}} Summary
 * @typedef {Moment & {pod: string, uid: string, node: string, how: string, sequel: string, unrecorded?: boolean,
 *   budgets: {name: string, result?: string}[] | null, replacement: {pod: string, uid: string} | null}} Eviction
 * @typedef {At & Stretch & {total: number, byCause: Record<string, number>, evictions: Eviction[]}} Evictions
 * @typedef {Moment & {summary: string, kind?: string, namespace?: string, name?: string, uid?: string}} LogEvent
 * @typedef {At & Stretch & {total: number, events: LogEvent[]}} Log
 */

/**
 * @typedef {{kind: string, namespace?: string, name: string}} WorkloadName
 * @typedef {{text: string}} Advice
 * @typedef {WorkloadName & {pods: Record<string, number>}} Tally
 * @typedef {At & {total: number, workloads: Tally[]}} Workloads
 * @typedef {Ref & {outcome: string, node?: string, zone?: string, nominatedNode?: string, wait?: string}} Member
 * @typedef {At & WorkloadName & {answer: string[], wanted: number | null, neverCreated: number | null, placed: number, onDeadNodes: number,
 *   pending: number, stuck: number, finished: number, terminating: Ref[], pendingReasons: {reason: string, count: number, example: string}[],
 *   outcomes: Record<string, number>, zones: Record<string, number>, advice?: Advice[], gang?: GroupKey & {reason?: string},
 *   total: number, pods: Member[]}} WorkloadPage
 * @typedef {Moment & {zones: Record<string, number>, onDeadNodes: number, pending: number}} SpreadPoint
 * @typedef {Stretch & {points: SpreadPoint[], axis: string, notes?: string[]}} Spread
 */

/**
 * @typedef {{runs: string[], rows: {title: string, values: string[], change: string}[]}} Comparison
 * @typedef {At & Stretch & {answer: string, remarks: string[], comparison: Comparison, assumptions: string[], recorded: Layout, whatIf: Layout,
 *   workloads: (WorkloadName & {placed: number, pending: number, notCreated: number, lost: number})[],
 *   fates: {title: string, total: number, pods: (Ref & {recorded: string, whatIf: string})[]}[]}} WhatIf
 */

/**
 * @typedef {{pod: string, from?: string, reason: string, nearestMiss?: {node: string, reason: string}, replacement?: string}} Stranded
 * @typedef {object} Plan
 * @property {string} question
 * @property {boolean} ok
 * @property {string} answer
 * @property {boolean} timedOut
 * @property {number} begins
 * @property {{text?: string}} limit
 * @property {string[] | null} assumptions
 * @property {{name: string, fate: string}[] | null} nodes
 * @property {{pod: string, from: string, to: string, cause: string, preemptor?: string, replacement?: string}[] | null} moves
 * @property {Stranded[] | null} stranded
 * @property {{domain: string, nodes: number, moved: number, stranded: number}[]} [losses]
 * @property {{shapes: {shape: string, zone?: string, domain?: string, count: number, price: number}[] | null}} [add]
 * @property {{pods: number, byNode: Record<string, number> | null, next?: Stranded}} [headroom]
 * @property {{node: string, pod?: string, message: string}[] | null} blockers
 * @typedef {At & {plan: Plan, before: Layout, after: Layout, briefs: Record<string, string>}} Planned
 */

/**
 * @typedef {{kind: string, namespace: string, name: string}} GroupKey
 * @typedef {{value: string, nodes: number, members: number, feasible: boolean, result: string}} Domain
 * @typedef {GroupKey & {answer?: string[], state: string, minimum: number, bound: number, reserved: number, succeeded: number,
 *   ready: number, gated: number, foreign?: number, domains: Domain[], sequence?: number}} Gang
 * @typedef {At & {gang: Gang, domainCount: number, needs: number, label?: string, advice?: Advice[], members: Other[], moreMembers?: number}} GangPage
 */

/**
 * @typedef {{status: Status, timeline: Timeline, moment: At, cluster: Cluster, node: NodePage, pods: Matches,
 *   pod: PodPage, pending: Pending, gang: GangPage, summary: Summary, evictions: Evictions, log: Log, workloads: Workloads, workload: WorkloadPage,
 *   spread: Spread, whatif: WhatIf, plan: Planned}} Routes
 */

export {};
