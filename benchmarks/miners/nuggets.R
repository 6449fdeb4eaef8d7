# Time nuggets on degrees in FOLDER, and leave its rules there. Called by racing.py.
suppressMessages(library(nuggets))
options(cli.progress_show_after = Inf)
given <- commandArgs(trailingOnly = TRUE)
folder <- given[1]
settings <- as.numeric(given[-1])
groups <- scan(file.path(folder, "groups.txt"), quiet = TRUE)
values <- readBin(file.path(folder, "degrees.bin"), "double", settings[1] * length(groups))
degrees <- as.data.frame(matrix(values, ncol = length(groups)))
rm(values)
names(degrees) <- paste0("i", seq_along(groups) - 1)
# It counts logical columns as bits, which is quicker.
degrees[] <- lapply(degrees, function(x) if (all(x == 0 | x == 1)) x == 1 else x)

seconds <- c()
while (length(seconds) <= 21 && sum(seconds) < 5) {
  rules <- NULL
  invisible(gc())
  start <- Sys.time()
  rules <- dig_associations(degrees, disjoint = groups, t_norm = "goedel", min_length = 1,
                            min_support = settings[2], max_length = settings[3] - 1,
                            min_confidence = settings[4])
  seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
}
status <- if (file.exists("/proc/self/status")) readLines("/proc/self/status")
peak <- as.numeric(gsub("\\D", "", grep("VmHWM", status, value = TRUE))) / 1024
write.csv(rules[c("antecedent", "consequent", "support")], file.path(folder, "rules.csv"))
cat(median(if (length(seconds) > 1) seconds[-1] else seconds), c(peak, NaN)[1])
