package checks

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
)

// DroppedSender reports a sender that is built and dropped.
var DroppedSender = &analysis.Analyzer{
	Name: "droppedsender",
	Doc: `report senders that are built and dropped

A sender only describes work. The statements mu.Lock() and defer scope.Join()
compile, but lock and join nothing. Assign a sender to _ to drop it on purpose.`,
	Requires: []*analysis.Analyzer{places},
	Run:      findDroppedSenders,
}

func findDroppedSenders(pass *analysis.Pass) (any, error) {
	src := sourceOf(pass)
	for c := range src.root.Preorder((*ast.CallExpr)(nil)) {
		call := c.Node().(*ast.CallExpr)
		role, _ := roleOf(c)
		isStatement := role == edge.ExprStmt_X || role == edge.GoStmt_Call || role == edge.DeferStmt_Call
		if !isStatement || !holdsSender(src.info.TypeOf(call)) {
			continue
		}
		if callee(src.info, call) == (symbol{algoPkg, "SpawnFuture"}) {
			pass.ReportRangef(call, "the future from %s is dropped, and its result with it: await it, or use the scope's Spawn", calleeText(call))
			continue
		}
		pass.ReportRangef(call, "the sender from %s is dropped, so it never runs: %s", calleeText(call), howToRun(role, src.runsInTask(c)))
	}
	return nil, nil
}

func holdsSender(result types.Type) bool {
	if tuple, ok := result.(*types.Tuple); ok {
		return anyOf(tuple, isSender)
	}
	return isSender(result)
}

func howToRun(statement edge.Kind, inTask bool) string {
	switch {
	case statement == edge.GoStmt_Call:
		return "spawn it in an algo.Scope"
	case statement == edge.DeferStmt_Call && inTask:
		return "defer a function that passes it, in algo.Unstoppable, to task.Await"
	case statement == edge.DeferStmt_Call:
		return "defer a function that passes it to syncwait.SyncWait"
	case inTask:
		return "pass it to task.Await, or spawn it in an algo.Scope"
	}
	return "return it, spawn it in an algo.Scope, or pass it to syncwait.SyncWait"
}
