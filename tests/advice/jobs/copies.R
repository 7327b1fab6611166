# R copies a vector at each change, and frees the old copies when it sees fit.
values <- integer(6e6)
for (pass in 1:4) {
    values <- c(values, pass)
    Sys.sleep(0.7)
}
cat(length(values), "\n")
