// Package frozen holds logs that a released Berth recorded on a real API server, with what that release computed
// from them. Its tests show that today's program still reads them and gives the same answers.
//
// The files in testdata are never written again. When a test here fails, the program is wrong.
package frozen
