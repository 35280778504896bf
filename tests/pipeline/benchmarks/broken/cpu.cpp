#error "this benchmark is unfinished"
