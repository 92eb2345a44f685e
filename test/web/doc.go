// Package web tests berth ui in headless Chromium, which it finds on PATH or in $CHROMIUM.
// With $BERTH_SCREENSHOTS set to a folder, it leaves pictures of each view there: laptop and phone, light and dark.
package web
