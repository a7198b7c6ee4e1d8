// Package onboarding is a company in memory, whose IT, facilities and training
// departments are HTTP tools, with the config that describes them and scripted
// replies that plan a new hire's first day. Every write has an undo.
package onboarding

import (
	_ "embed"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/planward/planward/internal/demo/playbook"
	"github.com/planward/planward/internal/demo/toolserver"
)

//go:embed config.yaml
var config string

// Config returns a planward.yaml for a company served at base. With
// scriptedModel, its model is Script, served under base too.
func Config(base string, scriptedModel bool) []byte {
	return playbook.Config(config, base, scriptedModel)
}

type employee struct {
	EmployeeID string `json:"employee_id"`
	Role       string `json:"role"`
	Manager    string `json:"manager"`
	Laptop     string `json:"laptop"`
}

var hire = employee{EmployeeID: "E204", Role: "data analyst", Manager: "analytics-lead@example.com", Laptop: "laptop-14"}

var (
	systems      = []string{"email", "chat"}
	courses      = []string{"security", "sql", "statistics"}
	alternatives = map[string]string{"laptop-14": "laptop-16", "laptop-16": "laptop-14"}
)

// A Company is an http.Handler. Its Calls and Effects say what reached it.
type Company struct {
	*toolserver.Server
	stock map[string]int
	// grants holds what has been given and not taken back, by its id.
	grants map[string]string
	serial int
}

// New returns a company with one new hire, whose laptop is out of stock.
func New() *Company {
	c := &Company{
		Server: toolserver.New(),
		stock:  map[string]int{"laptop-14": 0, "laptop-16": 3, "badge": 40},
		grants: map[string]string{},
	}
	toolserver.Read(c.Server, "get_employee", getEmployee)
	toolserver.Read(c.Server, "check_equipment", c.checkEquipment)
	toolserver.IdempotentWrite(c.Server, "create_account", c.createAccount)
	toolserver.IdempotentWrite(c.Server, "order_equipment", c.orderEquipment)
	toolserver.IdempotentWrite(c.Server, "enroll", c.enroll)
	toolserver.IdempotentWrite(c.Server, "close_account", c.revoke("account", "IT closed the %s account of %s."))
	toolserver.IdempotentWrite(c.Server, "cancel_order", c.revoke("order", "Facilities canceled the %s for %s."))
	toolserver.IdempotentWrite(c.Server, "withdraw", c.revoke("enrollment", "Training freed the %s course seat of %s."))
	return c
}

type employeeArgs struct {
	EmployeeID string `json:"employee_id"`
}

func getEmployee(args employeeArgs) (employee, error) {
	if args.EmployeeID != hire.EmployeeID {
		return employee{}, toolserver.Refuse(http.StatusNotFound, "there is no employee %q", args.EmployeeID)
	}
	return hire, nil
}

type itemArgs struct {
	Item string `json:"item"`
}

type equipment struct {
	Item        string `json:"item"`
	InStock     int    `json:"in_stock"`
	Alternative string `json:"alternative"`
}

func (c *Company) checkEquipment(args itemArgs) (equipment, error) {
	count, ok := c.stock[args.Item]
	if !ok {
		return equipment{}, toolserver.Refuse(http.StatusNotFound, "facilities has no item %q", args.Item)
	}
	return equipment{args.Item, count, alternatives[args.Item]}, nil
}

// A grant is an account, an order or an enrollment.
type grant struct {
	ID     string `json:"id"`
	Active bool   `json:"active"`
}

func (c *Company) give(kind, what string, to employeeArgs, effect string) (grant, string, error) {
	if _, err := getEmployee(to); err != nil {
		return grant{}, "", err
	}
	c.serial++
	id := fmt.Sprintf("%s-%d", kind, c.serial)
	c.grants[id] = what
	return grant{id, true}, fmt.Sprintf(effect, what, to.EmployeeID), nil
}

type accountArgs struct {
	employeeArgs
	System string `json:"system"`
}

func (c *Company) createAccount(args accountArgs) (grant, string, error) {
	if !slices.Contains(systems, args.System) {
		return grant{}, "", toolserver.Refuse(http.StatusNotFound, "IT has no system %q: use one of %v", args.System, systems)
	}
	return c.give("account", args.System, args.employeeArgs, "IT created the %s account of %s.")
}

type orderArgs struct {
	employeeArgs
	itemArgs
}

func (c *Company) orderEquipment(args orderArgs) (grant, string, error) {
	line, err := c.checkEquipment(args.itemArgs)
	if err != nil {
		return grant{}, "", err
	}
	if line.InStock == 0 {
		return grant{}, "", toolserver.Refuse(http.StatusConflict, "the %s is out of stock", args.Item)
	}
	order, effect, err := c.give("order", args.Item, args.employeeArgs, "Facilities ordered a %s for %s.")
	if err == nil {
		c.stock[args.Item]--
	}
	return order, effect, err
}

type courseArgs struct {
	employeeArgs
	Course string `json:"course"`
}

func (c *Company) enroll(args courseArgs) (grant, string, error) {
	if !slices.Contains(courses, args.Course) {
		return grant{}, "", toolserver.Refuse(http.StatusNotFound, "training has no course %q: use one of %v", args.Course, courses)
	}
	return c.give("enrollment", args.Course, args.employeeArgs, "Training booked the %s course for %s.")
}

type grantArgs struct {
	ID string `json:"id"`
}

func (c *Company) revoke(kind, effect string) func(grantArgs) (grant, string, error) {
	return func(args grantArgs) (grant, string, error) {
		what, ok := c.grants[args.ID]
		if !ok || !strings.HasPrefix(args.ID, kind+"-") {
			return grant{}, "", toolserver.Refuse(http.StatusNotFound, "there is no active %s %q", kind, args.ID)
		}
		delete(c.grants, args.ID)
		if kind == "order" {
			c.stock[what]++
		}
		return grant{ID: args.ID}, fmt.Sprintf(effect, what, hire.EmployeeID), nil
	}
}
