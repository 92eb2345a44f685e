// Package web tests berth ui in headless Chromium, which it finds on PATH or in $CHROMIUM.
// With $BERTH_SCREENSHOTS set to a folder, it leaves a picture of each view there.
package web
