// Package backup is `glovebox backup` and `glovebox restore`, for the data folder of `glovebox up`.
//
// A backup stops nothing. Its parts fit together because of the order in which they are read:
//
//  1. The buckets are held, so that what is deleted from now on stays readable.
//  2. The host's spool is copied. An event leaves it only once the ledger has committed that.
//  3. The databases are read as of one instant, the ledger's last.
//  4. The keys are copied, and then the buckets: all that the rows name, and more.
//
// A restore drops the objects that no row names, and ends what was under way.
package backup
