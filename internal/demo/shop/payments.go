package shop

type payment struct {
	OrderID  string  `json:"order_id"`
	Customer string  `json:"customer"`
	Amount   float64 `json:"amount"`
	Charges  int     `json:"charges"`
}

// payments are those of a day on which the card reader charged most people twice.
// One amount is far above the rest, for the approver to notice.
var payments = []payment{
	{"2001", "ada@example.com", 12.5, 2},
	{"2002", "ben@example.com", 8.99, 2},
	{"2003", "chen@example.com", 31, 1},
	{"2004", "dara@example.com", 349.9, 2},
	{"2005", "emil@example.com", 4.5, 2},
	{"2006", "fatima@example.com", 19.99, 2},
	{"2007", "gus@example.com", 15, 1},
	{"2008", "hana@example.com", 27.25, 2},
	{"2009", "ivan@example.com", 6.75, 2},
	{"2010", "jo@example.com", 42, 2},
	{"2011", "kofi@example.com", 9.95, 2},
	{"2012", "lena@example.com", 64.5, 1},
	{"2013", "mei@example.com", 23.4, 2},
	{"2014", "noor@example.com", 11.2, 2},
	{"2015", "omar@example.com", 35.8, 2},
	{"2016", "pia@example.com", 14.49, 2},
}

type paymentList struct {
	Payments []payment `json:"payments"`
}

// listPayments knows nothing of refunds, so only the refund's once key stops a second run from paying again.
func listPayments(struct{}) (paymentList, error) { return paymentList{payments}, nil }
