// Package web serves the page of berth ui, and the JSON routes behind it.
//
// It only reads a log, and computes nothing that the commands compute: it calls the same functions. What it
// owns is who may ask, how much may be asked at once, and the caches that make going back in time quick.
package web
