// Package text makes outside text safe to use: it decodes files as editors save
// them, and escapes what a terminal would act on. It imports nothing of Berth's.
package text
